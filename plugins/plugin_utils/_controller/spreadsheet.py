"""CSV files in which every cell stays text when a spreadsheet opens them."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence

from ...module_utils._gpufabric.common import printable


def csv_text(header: Sequence[str], rows: Iterable[Sequence[str | None]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([header, *([_as_text(cell or "") for cell in row] for row in rows)])
    return text.getvalue()


def _as_text(cell: str) -> str:
    """Return a cell that a spreadsheet keeps as text.

    A spreadsheet would take what starts with no letter for a formula, a number or a date.
    """
    return printable(cell if cell[:1].isalpha() or not cell else f"'{cell}")
