"""Reads the examples out of a page of the docs."""

import re
from pathlib import Path


def get_blocks(page):
    """The language and the text of each fenced block, in order."""
    return re.findall(r"^```(\w+)\n(.*?)^```$", Path(page).read_text(), re.DOTALL | re.MULTILINE)
