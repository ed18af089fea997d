"""What each release wrote and offered, kept so that every later commit is held to it."""

from pathlib import Path

RECORDED = Path(__file__).parent / "0.1.1"
