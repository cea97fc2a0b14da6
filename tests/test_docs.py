import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def test_the_reference_is_what_the_code_declares():
    printed = subprocess.check_output([sys.executable, DOCS / "reference.py"], text=True)
    assert printed == (DOCS / "reference.md").read_text(), "run `make docs`"
