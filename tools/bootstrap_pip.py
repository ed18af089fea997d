"""Installs pip and the named packages into the running Python's environment. ansible-test runs it as get-pip.py."""

import subprocess
import sys

subprocess.run([sys.executable, "-m", "ensurepip"], check=True)
packages = [word for word in sys.argv[1:] if not word.startswith("-")]
subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *packages], check=True)
