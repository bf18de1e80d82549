from agents.providers.types import Reply

TAGS = {"<think>": "</think>", "<thought>": "</thought>"}


class ThinkTags:
    """Parts reasoning from the answer, for servers that leave both in the text. A tag may come in pieces."""

    def __init__(self, reply: Reply) -> None:
        self.reply, self.held = reply, ""
        self.closing = ""  # the tag that is awaited, while reasoning
        self.tagged = False

    def add(self, text: str) -> None:
        self.held += text
        if self.closing:
            self._reason()
        elif self.reply.text:
            self._answer()
        else:
            self._begin()

    def end(self) -> None:
        if self.closing:
            self.reply.write("reasoning", self.held)
        else:
            self.reply.write("text", self.held.lstrip())
        # Some chat templates put the opening tag in the prompt.
        before, tag, after = self.reply.text.partition("</think>\n")
        if tag and not self.tagged and "<think>" not in before:
            self.reply.reasoning, self.reply.text = self.reply.reasoning + before, after.lstrip()

    def _begin(self) -> None:
        start = self.held.lstrip()
        if opening := next((tag for tag in TAGS if start.startswith(tag)), None):
            self.closing, self.tagged, self.held = TAGS[opening], True, start.removeprefix(opening)
            self._reason()
        elif not any(tag.startswith(start) for tag in TAGS):
            self.held = start if self.tagged else self.held
            self._answer()

    def _reason(self) -> None:
        before, tag, after = self.held.partition(self.closing)
        sure = len(before) if tag else max(0, len(before) - len(self.closing))
        self.reply.write("reasoning", before[:sure])
        self.held = after if tag else before[sure:]
        if tag:
            self.closing = ""
            self._begin()

    def _answer(self) -> None:
        self.reply.write("text", self.held)
        self.held = ""
