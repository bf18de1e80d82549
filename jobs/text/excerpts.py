"""Keeping the start and the end of a text that is too long."""


def head_and_tail(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    return with_gap(text[:half], len(text) - 2 * half, text[-half:])


def with_gap(head: str, left_out: int, tail: str) -> str:
    return f"{head}\n[… {left_out:,} characters left out …]\n{tail}" if left_out else head + tail


class HeadAndTail:
    def __init__(self, limit: int) -> None:
        self.half, self.head, self.tail, self.length = limit // 2, "", "", 0

    def add(self, text: str) -> None:
        room = self.half - len(self.head)
        self.head, self.tail = self.head + text[:room], (self.tail + text[room:])[-self.half :]
        self.length += len(text)

    def __str__(self) -> str:
        return with_gap(self.head, self.length - len(self.head) - len(self.tail), self.tail)
