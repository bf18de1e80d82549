from agents.models import Message
from jobs.outcomes import Failed


def brief_of(messages: list[Message]) -> str:
    """A reading sub-agent's last reply."""
    if brief := messages[-1].text.strip():
        return brief
    raise Failed("provider", "The model ended without writing a brief.")
