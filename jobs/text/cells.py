"""Text in a CSV file that a spreadsheet may open."""

import re

FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r", "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20")
NEGATIVE_NUMBER = re.compile(r" *-[$€£¥]?\.?\d+(?:[., \xa0]\d+)*(?:[eE][-+]?\d+)?[ \xa0]?[%$€£¥]?")


def as_text_cell(text: str) -> str:
    """A spreadsheet takes text that begins with one of a few signs for a formula, unless it is a number."""
    is_like_formula = text.lstrip(" ").startswith(FORMULA_SIGNS) and not NEGATIVE_NUMBER.fullmatch(text)
    return f"'{text}" if is_like_formula else text
