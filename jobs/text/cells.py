"""Text in a CSV file that a spreadsheet may open."""

FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r", "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def as_text_cell(text: str) -> str:
    """A spreadsheet would take text that begins with one of a few signs for a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_SIGNS) else text
