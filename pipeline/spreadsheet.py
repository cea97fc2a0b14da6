"""Keeps text from being run as a formula when a CSV file is opened in a spreadsheet."""

import re

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"'*[=+\-@\t\r]"


def defused(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(text, f"^({_FORMULA})", r"'\1")


def undefused(text: str) -> str:
    return re.sub(f"^'({_FORMULA})", r"\1", text)
