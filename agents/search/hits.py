"""One ranked search over several indexes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from agents import fulltext
from agents.fulltext.words import split
from agents.search.folders import Folder
from agents.search.index import Candidate, Index, Reading
from agents.search.passages import Passage, excerpt_of
from jobs.text.parts import occurrences_of

MAX_HITS, CANDIDATES = 12, 150  # the latter from each index
CHECKED = 5_000  # of the passages that have a phrase's words in any form, for the exact phrase
SAME_FILE = 0.6  # what a file's second passage counts, and so on, so that a long file leaves room for others
PHRASE = re.compile('["\u201c\u201e«]([^"\u201c\u201d«»]+)["\u201c\u201d»]')


class Hit(NamedTuple):
    folder: Folder
    path: str  # within the folder
    excerpt: Passage


@dataclass
class Findings:
    hits: list[Hit] = field(default_factory=list)
    has_more: bool = False
    problems: dict[tuple[Folder, str], str] = field(default_factory=dict)  # of files that could not be read
    stale: set[Folder] = field(default_factory=set)  # a file there has changed since it was indexed


def search(scope: Sequence[tuple[Folder, str]], query: str) -> Findings:
    """Search each folder's files whose paths begin as given. Words in quotes must be there as a phrase."""
    phrases = [each for each in PHRASE.findall(query[: fulltext.MAX_LENGTH]) if each.strip()]
    words, findings = fulltext.terms(query), Findings()
    found, holding, total = list[tuple[Folder, Candidate]](), Counter[str](), 0
    for folder, under in scope:
        with Index(folder.files).reading() as reading:
            counts = fulltext.rows_holding(reading.database, words)
            found += [(folder, each) for each in _candidates(reading, under, words, counts, phrases)]
            holding.update(counts)
            total += reading.size
            problems = reading.problems().items()
            findings.problems |= {(folder, path): why for path, why in problems if path.startswith(under)}
    scores = fulltext.scores([each.tokens for _, each in found], words, total, holding)
    for folder, candidate in _in_order(found, scores):
        if candidate.stamp != Index(folder.files).stamp_now(candidate.path):  # deleted or replaced
            findings.stale.add(folder)
        elif len(findings.hits) == MAX_HITS:
            findings.has_more = True
            break
        elif not _repeats(
            hit := Hit(folder, candidate.path, excerpt_of(candidate.passage, query, phrases)), findings.hits
        ):
            findings.hits.append(hit)
    return findings


def _candidates(
    reading: Reading, under: str, words: list[str], counts: dict[str, int], phrases: list[str]
) -> Iterator[Candidate]:
    database = reading.database
    if not phrases:
        if not any(counts.values()):
            return iter(())
        return reading.matching(
            fulltext.candidates(database, words, counts, few=not under), under, CANDIDATES
        )
    if spelt := [fulltext.any_of(database, [each]) for each in map(split, phrases) if each]:
        match = " AND ".join([*spelt, fulltext.candidates(database, words, counts, few=False)])
        likely = reading.matching(match, under, CHECKED)
    else:
        likely = reading.containing(phrases[0].strip(), under, CHECKED)
    exact = (each for each in likely if all(any(occurrences_of(p, [each.passage.text])) for p in phrases))
    return islice(exact, CANDIDATES)


def _in_order(found: list[tuple[Folder, Candidate]], scores: list[float]) -> list[tuple[Folder, Candidate]]:
    before = Counter[tuple[Folder, str]]()
    for at in sorted(range(len(found)), key=lambda at: -scores[at]):
        scores[at] *= SAME_FILE ** before[file := (found[at][0], found[at][1].path)]
        before[file] += 1
    return [found[at] for at in sorted(range(len(found)), key=lambda at: -scores[at])]


def _repeats(hit: Hit, hits: list[Hit]) -> bool:
    """Two passages overlap, and the best part of both may be there."""
    return any(
        (each.folder, each.path, each.excerpt.page) == (hit.folder, hit.path, hit.excerpt.page)
        and 0 <= hit.excerpt.offset - each.excerpt.offset < each.excerpt.length // 2
        for each in hits
    )
