"""Ranked search by BM25. SQLite's full-text index finds the candidates, whatever the main database is."""

import math
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise

from agents.fulltext.words import (
    COMMON_WORDS,
    ENGLISH,
    UNSPACED,
    forms_of,
    language_of,
    parts_in,
    split,
    stem,
    tokens_of,
)

MAX_LENGTH, MAX_TERMS = 2_000, 64  # the rest of a query is ignored
SATURATION, LENGTH_PENALTY, TITLE_WEIGHT = 2, 0.2, 2  # BM25's k1 and b, and what a word counts in a title
RARITY = 0.6  # the power of the IDF. At 1, a question's odd but idle words outweigh its subject
POSTINGS = 2_000  # the rows that an index ranks, as far as a query has words that are rare enough

Tokens = tuple[Sequence[str], Sequence[str]]  # of a title and a body


def terms(query: str) -> list[str]:
    """The query's words, without the commonest ones unless it has no others."""
    words = [*split(query[:MAX_LENGTH]), *parts_in(query[:MAX_LENGTH])]
    common = COMMON_WORDS[ENGLISH] | COMMON_WORDS[language_of(words, at_least=2)]
    return ([word for word in words if word not in common] or words)[:MAX_TERMS]


def rank(documents: Iterable[tuple[str, str]], query: str, count: int) -> list[int]:
    """Return the indexes of the (title, body) pairs that best match the query."""
    found = scores([tokens_of(title, body)[:2] for title, body in documents], terms(query))
    return sorted((at for at, score in enumerate(found) if score), key=lambda at: -found[at])[:count]


def scores(
    documents: Sequence[Tokens], words: list[str], total: int = 0, holding: Mapping[str, int] | None = None
) -> list[float]:
    """Score each document. Words count for more if they are adjacent as in the query, or near each other.

    If the documents are a few out of a `total`, `holding` says how many of all those have each word.
    """
    first = {stem(word, ENGLISH): word for word in reversed(words)}
    same = {word: first[stem(word, ENGLISH)] for word in words}  # two forms of a word are one
    word_of = {form: same[word] for word in reversed(words) for form in forms_of(word, COMMON_WORDS)}
    words = [same[word] for word in words]
    asked, pairs = Counter(words), dict.fromkeys(pairwise(words))
    places = [
        [[(at, word_of[t]) for at, t in enumerate(part) if t in word_of] for part in each]
        for each in documents
    ]
    counts = [_counts(title, body, pairs) for title, body in places]
    seen = Counter(term for each in counts for term in each)
    total = max(total, len(documents))
    rarity = {word: _idf(max(seen[word], (holding or {}).get(word, 0)), total) for word in asked}
    weights: dict[object, float] = {
        word: math.sqrt(times) * rarity[word] ** RARITY for word, times in asked.items()
    }
    for pair in pairs:
        weights[pair] = min(_idf(seen[pair], total), sum(map(rarity.__getitem__, pair))) ** RARITY
    usual = max(sum(len(body) for _, body in documents), 1) / max(len(documents), 1)
    return [
        sum(weights[term] * _saturated(count, len(body) / usual) for term, count in found.items())
        + _nearness(placed[1], rarity)
        for (_, body), found, placed in zip(documents, counts, places, strict=True)
    ]


def _counts(
    title: list[tuple[int, str]], body: list[tuple[int, str]], pairs: Mapping[tuple[str, str], None]
) -> dict[object, float]:
    counts = defaultdict[object, float](float)
    for places, weight in ((title, TITLE_WEIGHT), (body, 1)):
        for _, word in places:
            counts[word] += weight
        for (at, word), (then, following) in pairwise(places):
            if then <= at + 2 and (word, following) in pairs:  # as "close my account" has a pair
                counts[word, following] += weight
    return counts


def _nearness(places: list[tuple[int, str]], rarity: Mapping[str, float]) -> float:
    """Each word gains from the query's other words beside it, by the square of their distance."""
    gains = defaultdict[str, float](float)
    for (at, word), (then, following) in pairwise(places):
        if word != following:
            gains[word] += rarity[following] / (then - at) ** 2
            gains[following] += rarity[word] / (then - at) ** 2
    return sum(min(rarity[word], 1) * _saturated(gain) for word, gain in gains.items())


def _idf(holding: int, total: int) -> float:
    return math.log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5))


def _saturated(count: float, length: float = 1) -> float:
    return count * (SATURATION + 1) / (count + SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * length))


# The index, whose table `words` holds tokens.


def fill(index: sqlite3.Connection, documents: Iterable[tuple[str, str]]) -> None:
    index.execute("""CREATE VIRTUAL TABLE words USING fts5(title, body, tokenize="ascii tokenchars '_'")""")
    index.execute("CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row)")
    add(index, enumerate(documents))


def add(index: sqlite3.Connection, numbered: Iterable[tuple[int, tuple[str, str]]]) -> None:
    """A title ends with its row's language, so that a query need only be stemmed in those that are there."""
    rows = (
        (number, " ".join([*title, f"_{language}"]), " ".join(body))
        for number, texts in numbered
        for title, body, language in [tokens_of(*texts)]
    )
    index.executemany("INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)", rows)


def best(index: sqlite3.Connection, query: str, count: int, column: str = "") -> list[int]:
    """Return the best rows for any of the query's words, by the index's own BM25."""
    words = terms(query)
    match = any_of(index, [*([word] for word in words), *pairwise(words)])
    ranked = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, 3, 1), rowid LIMIT ?"
    rows = index.execute(ranked, (f"{column}: {match}" if column else match, count)) if words else []
    return [number for (number,) in rows]


def any_of(index: sqlite3.Connection, phrases: Iterable[Sequence[str]]) -> str:
    """Return an expression for MATCH."""
    languages = _languages_in(index)
    spelt = (
        spelling
        for words in phrases
        for language in languages
        for spelling in (
            sorted(forms_of(words[0], [language]))
            if len(words) == 1
            else [" ".join(stem(word, language) for word in words)]
        )
    )
    return "({})".format(" OR ".join(f'"{each}"' for each in dict.fromkeys(spelt)))


def rows_holding(index: sqlite3.Connection, words: Iterable[str]) -> dict[str, int]:
    languages, asking = _languages_in(index), "SELECT doc FROM vocabulary WHERE term = ?"
    return {
        word: sum(count for form in forms_of(word, languages) for (count,) in index.execute(asking, [form]))
        for word in set(words)
    }


def candidates(index: sqlite3.Connection, words: list[str], holding: Mapping[str, int], few: bool) -> str:
    """Return an expression for MATCH that ranks by all the words.

    With `few`, a row must have one of the rarest, so that a large index takes little longer than a small one.
    """
    pairs = [pair for pair in pairwise(words) if re.match(f"[{UNSPACED}]", pair[0])]  # these are words
    by_rarity = sorted(filter(holding.__getitem__, dict.fromkeys(words)), key=holding.__getitem__)
    sums = accumulate(map(holding.__getitem__, by_rarity))
    rare = [word for word, rows in zip(by_rarity, sums, strict=True) if rows <= POSTINGS] or by_rarity[:1]
    every = any_of(index, [*([word] for word in words), *pairs])
    return f"{any_of(index, ([word] for word in rare))} AND {every}" if few and rare != by_rarity else every


def _languages_in(index: sqlite3.Connection) -> list[str]:
    asking = "SELECT 1 FROM words(?) LIMIT 1"
    return [
        each for each in COMMON_WORDS if each == ENGLISH or index.execute(asking, [f"_{each}"]).fetchone()
    ]
