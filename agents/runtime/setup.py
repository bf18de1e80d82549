"""What makes one agent or sub-agent differ from the next."""

from dataclasses import dataclass, field

from agents.llm.selection import Choice
from agents.models.agent import CONTEXT_TOKENS
from agents.models.limits import Limits
from agents.tools.toolbox import Toolbox


@dataclass(frozen=True)
class Setup:
    """What makes one agent or sub-agent differ from the next."""

    instructions: str
    toolbox: Toolbox
    choice: Choice
    limits: Limits = field(default_factory=Limits)
    context_tokens: int = CONTEXT_TOKENS
    toon: bool = False
