"""A search as people write it in Gmail, turned into IMAP's criteria."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

SYNTAX = (
    'words, "a phrase", from: to: cc: subject: body:, is:unread|read|flagged|answered|unanswered, '
    "has:attachment, after:2031-07-09, before:, newer_than:2d, older_than:, in:FOLDER, -not, OR, (groups)"
)
TOKEN = re.compile(r'[()]|-(?=\S)|(?:[A-Za-z_]+:)?"[^"]*"?|[A-Za-z_]+:\(|[^\s()"]+')
FIELDS = ("from", "to", "cc", "bcc", "subject", "body")
STATES = {"unread": "UNSEEN", "read": "SEEN", "starred": "FLAGGED", "replied": "ANSWERED"}
STATES |= {each.lower(): each for name in ("SEEN", "FLAGGED", "ANSWERED") for each in (name, f"UN{name}")}
DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30, "y": 365}
MAX_LENGTH = 500


class Words(str):
    """Text to look for, which is never read as a command."""


Criterion = str | date


@dataclass(frozen=True)
class Query:
    criteria: list[Criterion]
    folder: str


def parse(text: str, today: date) -> Query:
    """Raise a ValueError that says what is wrong."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"A query may have {MAX_LENGTH} characters at most")
    parser = _Parser(TOKEN.findall(re.sub(r"[\x00-\x1f\x7f]", " ", text)), today)
    try:
        terms = parser.terms("text")
    except RecursionError:
        raise ValueError("It is nested too deeply") from None
    if parser.tokens:
        raise ValueError("A ) has no (")
    return Query([each for term in terms for each in term], parser.folder)


@dataclass
class _Parser:
    tokens: list[str]
    today: date
    folder: str = ""

    def terms(self, field: str) -> list[list[Criterion]]:
        """Read the terms up to a ), all of which must hold. OR binds tighter, as in Gmail."""
        terms: list[list[Criterion]] = []
        while self.tokens and self.tokens[0] != ")":
            if terms and self.tokens[0] == "OR":
                self.tokens.pop(0)
                terms[-1] = ["OR", *terms[-1], *self._operand(field)]
            elif term := self._term(field):
                terms.append(term)
        return terms

    def _operand(self, field: str) -> list[Criterion]:
        if not (term := self._term(field) if self.tokens and self.tokens[0] != ")" else []):
            raise ValueError("OR and - need a term after them, other than in:")
        return term

    def _term(self, field: str) -> list[Criterion]:
        token = self.tokens.pop(0)
        if token in ("-", "NOT"):
            return ["NOT", *self._operand(field)]
        if token.endswith("("):
            return self._group(token[:-2].lower() or field)
        if token in ("AND", "ALL", "*"):
            return []
        if token in STATES.values():
            return [token]
        if token in ("OR", "SINCE", "BEFORE") or (token.isupper() and token.lower() in FIELDS):
            raise ValueError(f"{token} is out of place. Use {SYNTAX}")
        if found := re.fullmatch(r"([A-Za-z_]+):(?!//)(.*)", token):
            name, value = found[1].lower(), found[2]
            if not value and name in FIELDS:  # from: ann
                return self._operand(name)
            if value:
                return self._condition(name, value.strip('"'))
        return self._condition(field, token.strip('"'))

    def _group(self, field: str) -> list[Criterion]:
        terms = self.terms(field)
        if not self.tokens:
            raise ValueError("A ( has no )")
        self.tokens.pop(0)
        whole = terms.pop() if terms else []
        for term in reversed(terms):  # IMAP has no AND, and IMAPClient cannot put all text in parentheses
            whole = ["NOT", "OR", "NOT", *term, "NOT", *whole]
        return whole

    def _condition(self, name: str, value: str) -> list[Criterion]:
        match name, value.lower():
            case _ if name in ("text", *FIELDS):
                return [name.upper(), Words(value)] if value else []
            case "is", state if state in STATES:
                return [STATES[state]]
            case "has", "attachment" | "attachments":
                return ["HEADER", "Content-Type", "multipart/mixed"]
            case "after" | "since" | "before", _:
                return ["BEFORE" if name == "before" else "SINCE", _day(value)]
            case "newer_than" | "older_than", age if found := re.fullmatch(r"(\d{1,3})([hdwmy])", age):
                days = -(-int(found[1]) * DAYS[found[2]] // 1)
                return ["SINCE" if name == "newer_than" else "BEFORE", self.today - timedelta(days)]
            case "in" | "folder" | "label", _ if not self.folder:
                self.folder = value
                return []
        raise ValueError(
            f"{name}:{value} is not understood. Put it in quotes to look for it, or use {SYNTAX}"
        )


def _day(text: str) -> date:
    try:
        year, month, day = map(int, re.split("[-/]", text.partition("T")[0]))
        return date(year, month, day)
    except (ValueError, OverflowError):
        raise ValueError(f"{text} is not a day such as 2031-07-09") from None
