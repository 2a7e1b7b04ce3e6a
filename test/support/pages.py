"""Reads the examples out of a page of the docs, and finds them in real output."""

import re
from pathlib import Path


def find_blocks(text):
    """The language and the text of each fenced block, in order."""
    return re.findall(r"^```(\w+)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


def get_blocks(page):
    return find_blocks(Path(page).read_text())


def _get_words(text):
    """One line of words, without comments, in which all values have the same name."""
    text = re.sub(r"%[\w#]+", "%", re.sub(r"//.*", "", text))
    return " " + " ".join(re.findall(r"\w+|\S", text)) + " "


def shows(excerpt, text):
    """Whether `excerpt` is a part of `text`, but for spaces, names and what `...` leaves out."""
    words, place = _get_words(text), 0
    for piece in excerpt.split("..."):
        if (wanted := _get_words(piece)).strip():
            place = words.find(wanted, place)
            if place < 0:
                return False
            place += len(wanted) - 1
    return True
