"""Ranked search by BM25, with SQLite's full-text index."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterable
from contextlib import closing
from itertools import pairwise

TOKENIZER = "porter unicode61 categories 'L* N* M*'"
# Scripts that are searched by the character.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
STOP_WORDS = re.compile(
    "a|an|and|are|as|at|be|by|can|do|does|for|from|how|i|in|is|it|me|my|of|on|or|that|the|this|to|was|what|"
    "when|where|which|who|why|with"
)
# Arabic and Hebrew are written with or without vowels, and Persian with either form of two letters.
SPELLINGS = {"\u06cc": "\u064a", "\u06a9": "\u0643"}
VARIANT = re.compile("[\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u0652\u0670\u06a9\u06cc]")
MAX_TERMS = 64


def rank(documents: Iterable[tuple[str, str]], query: str, count: int) -> list[int]:
    """Return the indexes of the (title, body) pairs that best match the query."""
    with closing(sqlite3.connect(":memory:")) as index:
        fill(index, documents)
        return best(index, query, count)


def fill(index: sqlite3.Connection, documents: Iterable[tuple[str, str]]) -> None:
    index.execute(
        f"""CREATE VIRTUAL TABLE words USING fts5(title, body, content="", tokenize="{TOKENIZER}")"""
    )
    add(index, enumerate(documents))


def add(index: sqlite3.Connection, numbered: Iterable[tuple[int, tuple[str, str]]]) -> None:
    rows = ((number, _spaced(title), _spaced(body)) for number, (title, body) in numbered)
    index.executemany("INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)", rows)


def best(index: sqlite3.Connection, query: str, count: int) -> list[int]:
    """Return the best rows for any of the query's words. Adjacent words found together score higher."""
    words = terms(query)
    pairs = [f"{first} {second}" for first, second in pairwise(words)]
    match = " OR ".join(f'"{term}"' for term in dict.fromkeys([*words, *pairs]))
    ranked = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, 3, 1), rowid LIMIT ?"
    return [number for (number,) in index.execute(ranked, (match, count))] if words else []


def terms(query: str) -> list[str]:
    letters = (each if unicodedata.category(each)[0] in "LNM" else " " for each in _spaced(query[:2000]))
    words = "".join(letters).lower().split()
    return ([word for word in words if not STOP_WORDS.fullmatch(word)] or words)[:MAX_TERMS]


def _spaced(text: str) -> str:
    """Normalise text for the tokenizer. A camel-case word is indexed both whole and in parts."""
    text = re.sub(f"[{UNSPACED}]", r" \g<0> ", unicodedata.normalize("NFKC", text))
    text = VARIANT.sub(lambda found: SPELLINGS.get(found[0], ""), text)
    return re.sub(
        r"(?<![A-Za-z])[A-Za-z]{0,60}[a-z][A-Z][A-Za-z]*",
        lambda found: f"{found[0]} {re.sub('(?<=[a-z])(?=[A-Z])', ' ', found[0])}",
        text,
    )
