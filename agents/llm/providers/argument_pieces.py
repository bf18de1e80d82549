"""Putting a call's arguments together from the pieces of a stream."""

from agents.models.message import ToolCall
from jobs.text.formats import is_json


class ArgumentPieces:
    """A piece usually goes on from the last. Some servers send all so far in each, or `{}` first."""

    def __init__(self, call: ToolCall) -> None:
        self.call, self.pieces, self.has_restarted = call, list[str](), False

    def add(self, piece: str) -> None:
        self.pieces.append(piece)
        so_far = self.call["arguments"]
        if so_far and piece.startswith("{") and (so_far == "{}" or piece.startswith(so_far)):
            self.call["arguments"], self.has_restarted = piece, True
        else:
            self.call["arguments"] += piece

    def end(self, is_truncated: bool) -> None:
        """What looked like a fresh start may be a nested object that begins as the outer one does."""
        if self.has_restarted and (is_json(joined := "".join(self.pieces)) or is_truncated):
            self.call["arguments"] = joined
