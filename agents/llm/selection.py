"""Which model a run uses. Asked afresh each time that a run starts or resumes."""

from dataclasses import asdict, dataclass, field, replace

from django.core.exceptions import ValidationError

from agents.catalog import SUBAGENTS
from agents.llm.types import Endpoint
from agents.models import Agent, Connection, Conversation, RoleModel
from agents.models.choice import Tuning, find_model
from agents.models.connection import MAKERS
from jobs.conf import conf
from jobs.outcomes import Failed

HOW_TO_CONNECT = (
    "Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or OPENAI_BASE_URL for a local server, or add a connection "
    "in the admin. NIGHTCREW_MODEL chooses the model, as connection/model."
)


@dataclass(frozen=True)
class Choice:
    role: str
    model: str = ""  # comes before the role's
    fallback: str = ""
    tuning: Tuning = field(default_factory=Tuning)
    otherwise: "Choice | None" = None  # comes after the role's, and before the default role's
    is_pinned: bool = False  # a run's input names the model, so none of its work goes to another

    def for_role(self, role: str) -> "Choice":
        """Return the choice for a sub-agent or a summary: that role's model if it has one, or else this."""
        if self.is_pinned:
            return Choice(role, self.model, self.fallback, is_pinned=True)
        return Choice(role, fallback=self.fallback, otherwise=self)


def choice_for(agent: Agent, pinned: str | None) -> Choice:
    if not pinned:
        return Choice("default", agent.model, agent.fallback, agent.tuning)
    stays = agent.fallback.partition("/")[0] == pinned.partition("/")[0]
    return Choice("default", pinned, agent.fallback if stays else "", agent.tuning, is_pinned=True)


def choice_in(conversation: Conversation) -> Choice:
    """Return a conversation's choice of model. A sub-agent's derives from its sender's."""
    own = choice_for(conversation.agent or Agent(), conversation.overrides.get("model"))
    speaker = None if conversation.agent_id else conversation.speakers.select_related("run", "steers").first()
    if speaker is None or speaker.run.kind not in SUBAGENTS:
        return own
    return (choice_in(speaker.steers) if speaker.steers else own).for_role(speaker.run.kind)


def choose_model(choice: Choice) -> Endpoint:
    roles = {each.role: each for each in RoleModel.objects.all()}
    reference = _reference(choice, roles)
    try:
        connection, model = find_model(reference or _only_connection())
    except ValidationError as error:
        raise _not_configured(f"Cannot use the model {reference}. {error.messages[0]}") from None
    makers_url, makers_model = MAKERS[connection.protocol]
    if connection.url == makers_url and not connection.has_key:
        raise _not_configured(f"The connection {connection} has no key.")
    usual = makers_model if connection.url == makers_url else ""  # empty leaves it to the server
    model = model or connection.default_model or next(iter(connection.allowed_models), usual)
    return Endpoint(
        connection.name,
        connection.url,
        model,
        connection.api_key,
        connection.prices,
        connection.protocol,
        _tuning(choice, roles.get(choice.role) or RoleModel()),
        connection.max_calls,
    )


def _reference(choice: Choice, roles: dict[str, RoleModel]) -> str:
    named = choice.model or _model(choice.role, roles)
    return named or (_reference(choice.otherwise, roles) if choice.otherwise else _model("default", roles))


def model_of(role: str) -> str:
    return _model(role, {each.role: each for each in RoleModel.objects.filter(role=role)})


def _model(role: str, stored: dict[str, RoleModel]) -> str:
    return (stored[role].model if role in stored else "") or conf.models.get(role, "")


def _tuning(choice: Choice, role: RoleModel) -> Tuning:
    """The agent's settings, and the role's for those that it leaves open."""
    return replace(
        role.tuning, **{name: each for name, each in asdict(choice.tuning).items() if each not in ("", None)}
    )


def _only_connection() -> str:
    names = list(Connection.objects.with_environment().order_by("name").values_list("name", flat=True))
    if len(names) > 1:
        raise Failed(
            "not_configured",
            f"There are several connections ({', '.join(names)}). "
            "Set NIGHTCREW_MODEL, or the default role in the admin, to connection/model.",
        )
    if not names:
        raise _not_configured("No model is set up.")
    return names[0]


def _not_configured(problem: str) -> Failed:
    return Failed("not_configured", f"{problem} {HOW_TO_CONNECT}")
