"""From a page's glyphs, as typesetting left them, to words that can be searched for and quoted."""

import re
import unicodedata
from collections.abc import Container

# Ligatures, the joined forms of Arabic, and radicals that fonts give in place of the same-looking character.
GLYPH_FORMS = re.compile("[\u0132\u0133\u2f00-\u2fd5\ufb00-\ufdff\ufe70-\ufefc]+")
# Where TeX's older fonts have their ligatures, with no word on what they mean.
TEX_LIGATURES = {"\x1b": "ff", "\x1c": "fi", "\x1d": "fl", "\x1e": "ffi", "\x1f": "ffl"}
TEX_LIGATURE = re.compile("(?<=[a-zA-Z])[\x1b-\x1f]|[\x1b-\x1f](?=[a-z])")
# Accents that stand before their letter as characters of their own, and their combining forms.
ACCENTS = {
    each: unicodedata.normalize("NFKD", each)[1] for each in "\xa8\xaf\xb4\xb8\u02d8\u02da\u02dc\u02dd"
}
ACCENTS |= {"\u02c6": "\u0302", "\u02c7": "\u030c"}
LOOSE_ACCENT = re.compile(f"([{''.join(ACCENTS)}])([a-zA-Z\u0131])")
MEANINGLESS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffd\uffff]")
# Private characters, and another script's bytes taken for Latin-1.
NONSENSE = re.compile("[\ue000-\uf8ff]+|[\xa1-\xff]{4,}")
# Indic conjuncts given as European letters, and Arabic or Hebrew words that begin with a vowel's mark.
MISPLACED = re.compile("[\u0900-\u0dff][\u0180-\u058f]|\\s[\u05b0-\u05bc\u064b-\u0652]")
LEADERS = re.compile(r"\.(?: ?\.){5,}")
# PDFium gives U+FFFE for a hyphen that ends a line, and joins the lines.
LINE_END_HYPHEN = re.compile("\ufffe\n?|(?<=[^\\W\\d_])[-\u00ad\u2010]\n(?=[^\\W\\d_])")
BROKEN_WORD = re.compile(r"\b(\w+)\ufffe(?=(\w+))")
COMPOUND = re.compile(r"\b(\w+)-(?=(\w+))")


def tidied(text: str) -> str:
    """Clean up a page's text. Hyphens at the ends of lines are left as U+FFFE, for `rejoined`."""
    text = TEX_LIGATURE.sub(lambda found: TEX_LIGATURES[found[0]], text.replace("\r\n", "\n"))
    text = GLYPH_FORMS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = LOOSE_ACCENT.sub(_accented, MEANINGLESS.sub("", text.replace("\r", "\n")))
    text = LINE_END_HYPHEN.sub("\ufffe", LEADERS.sub("…", text.replace(" \n", "\n")))
    return unicodedata.normalize("NFC", text.replace("\u00ad", "")).strip()


def as_line(text: str, length: int = 200) -> str:
    return " ".join(tidied(text).replace("\ufffe", "-").split())[:length]


def _accented(found: re.Match[str]) -> str:
    letter = unicodedata.normalize("NFC", found[2].replace("\u0131", "i") + ACCENTS[found[1]])
    return letter if len(letter) == 1 else found[0]


def compounds_in(text: str) -> set[tuple[str, str]]:
    return {pair for word in text.lower().split() if "-" in word for pair in COMPOUND.findall(word)}


def rejoined(text: str, compounds: Container[tuple[str, str]]) -> str:
    """Join words broken across lines. Keep the hyphen in known compounds, and where a new word begins."""

    def mend(found: re.Match[str]) -> str:
        first, second = found.groups()
        is_new_word = second[0].isdigit() or first.isupper() != second[0].isupper()
        return f"{first}-" if is_new_word or (first.lower(), second.lower()) in compounds else first

    return BROKEN_WORD.sub(mend, text).replace("\ufffe", "-") if "\ufffe" in text else text


def is_garbled(glyphs: str) -> bool:
    """Whether most of it is nonsense, as when a font does not map its glyphs to characters."""
    return _nonsense_in(glyphs) > len(glyphs) / 2


def is_partly_garbled(glyphs: str) -> bool:
    return (
        _nonsense_in(glyphs) > 20 + len(glyphs) / 10 or len(MISPLACED.findall(glyphs)) > 5 + len(glyphs) / 200
    )


def _nonsense_in(glyphs: str) -> int:
    return len(MEANINGLESS.findall(glyphs)) + sum(map(len, NONSENSE.findall(glyphs)))
