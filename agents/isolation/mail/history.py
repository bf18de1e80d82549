"""Telling what a mail says from the earlier mails that it quotes."""

import re

FORWARD = re.compile(r"\s*(?:\[[^\]]*\]\s*)?(?:fwd?|wg|tr|rv|enc|vb|doorst|i|pd|转发|転送)\s?[:\uff1a]", re.I)
REPLY = re.compile(r"\s*(?:\[[^\]]*\]\s*)?(?:re|aw|sv|antw|odp|res|r|回复|答复)\s?[:\uff1a]", re.I)
# Outlook and its like mark no lines as quoted. They repeat the earlier mail's headers above it.
FROM = "from|von|de|da|van|fra|från|od|от|发件人|差出人"
SUBJECT = "subject|betreff|objet|asunto|assunto|oggetto|onderwerp|emne|ämne|temat|předmět|тема|主题|件名"
HEADERS = re.compile(
    rf"^\**(?:{FROM})\s?\**[:\uff1a].*\n(?:.*\n){{1,8}}?\**(?:{SUBJECT})\s?\**[:\uff1a]", re.I | re.M
)
ORIGINAL = re.compile(r"^-{3,} ?Original Message ?-{3,} *$", re.I | re.M)
RULE = re.compile(r"\s*(?:[-_*]{3,}(?:[^-]{1,40}-{3,})?)?\s*")
ATTRIBUTION = re.compile(r"(?=.*(?:\d|@|wrote|writes)).{1,300}[:\uff1a]\s*")  # On 3 May, Ann wrote:
SIGNATURE = re.compile(r"^-- ?$", re.M)


def without_history(text: str, subject: str, is_reply: bool) -> str:
    """Cut the history from the end. A forwarded mail stays whole, and so do quotes that have answers."""
    if FORWARD.match(subject):
        return text
    is_reply = is_reply or bool(REPLY.match(subject))
    starts = [ORIGINAL.search(text), HEADERS.search(text) if is_reply else None]
    if start := min((each.start() for each in starts if each), default=0):
        lines = text[:start].splitlines()
        while lines and RULE.fullmatch(lines[-1]):
            lines.pop()
        return "\n".join(lines) or text
    signature = found.start() if (found := SIGNATURE.search(text)) else len(text)
    own = _before_last_quote(text[:signature].splitlines(), is_reply)
    return f"{own}\n\n{text[signature:]}".strip() if own else text


def _before_last_quote(lines: list[str], is_reply: bool) -> str:
    """Return nothing unless the lines end with a quote of an earlier mail."""
    end = len(lines)
    while end and (lines[end - 1].startswith(">") or not lines[end - 1].strip()):
        end -= 1
    if not (end and any(each.strip() for each in lines[end:])):
        return ""
    is_wrapped = end > 1 and lines[end - 2].startswith(("On ", "Am ", "Le ", "El ")) and "@" in lines[end - 1]
    length = 2 if is_wrapped or (end > 1 and lines[end - 1].strip() == "wrote:") else 1
    is_attributed = ATTRIBUTION.fullmatch(" ".join(lines[end - length : end]))
    if is_attributed and (is_reply or re.search("wrote|schrieb|écrit|escribió", lines[end - 1])):
        return "\n".join(lines[: end - length]).rstrip()
    return "\n".join(lines[:end]) if is_reply and not lines[end - 1].rstrip().endswith(":") else ""
