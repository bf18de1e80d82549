"""Which model a run uses. Asked afresh each time that a run starts or resumes."""

from dataclasses import dataclass, field, replace
from typing import TypeVar

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from agents.catalog import SUBAGENTS
from agents.llm.prices import likely_cost
from agents.llm.types import Endpoint
from agents.models import Agent, Connection, Conversation, RoleModel
from agents.models.choice import ModelChoice, Tuning, model_among
from agents.models.connection import MAKERS, has_credential, is_makers
from agents.models.limits import Limits
from agents.presets import preset_at
from jobs.conf import conf
from jobs.db.statements import prepared
from jobs.outcomes import Failed

C = TypeVar("C", bound=ModelChoice)

UNTUNED = Tuning()
HOW_TO_CONNECT = (
    "Set OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY or the like, or OPENAI_BASE_URL for a local "
    "server, or add a connection in the admin. NIGHTCREW_MODEL chooses the model, as connection/model."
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
            return Choice(
                role,
                self.model,
                self.fallback,
                Tuning(context_tokens=self.tuning.context_tokens),
                is_pinned=True,
            )
        return Choice(role, fallback=self.fallback, otherwise=self)

    def fallen_back(self) -> "Choice":
        """`context_tokens` was given for the other model."""
        return replace(
            self, model=self.fallback, fallback="", tuning=replace(self.tuning, context_tokens=None)
        )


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


def limits_in(conversation: Conversation) -> Limits:
    """Return the limits of a conversation's turns. A sub-agent's derive from its sender's."""
    if conversation.agent:
        return Limits(**conversation.agent.limits | conversation.overrides.get("limits", {}))
    speaker = conversation.speakers.exclude(steers=None).select_related("steers__agent").first()
    return limits_in(speaker.steers).for_subagent() if speaker and speaker.steers else Limits()


@prepared
def _connections() -> QuerySet[Connection]:
    return Connection.objects.order_by("pk")


@prepared
def _roles() -> QuerySet[RoleModel]:
    return RoleModel.objects.all()


class Models:
    """The connections and the roles, as they are stored."""

    STATEMENTS = (_connections(), _roles())  # whose answers it is made from

    def __init__(self, connections: list[Connection], roles: list[RoleModel]) -> None:
        self.connections = {each.name: each for each in connections}
        self.roles = {each.role: self.linked(each) for each in roles}

    @classmethod
    def read(cls) -> "Models":
        models = cls(_connections().run(), _roles().run())
        if models.is_whole:
            return models
        Connection.objects.with_environment()
        return cls(_connections().run(), _roles().run())

    @property
    def is_whole(self) -> bool:
        """A connection from the environment gets its row when it is first needed."""
        return conf.connections.keys() <= self.connections.keys()

    def linked(self, choice: C) -> C:
        """Give an agent or a role its connections, so that its `model` and its `fallback` take no query."""
        by_id = {each.pk: each for each in self.connections.values()}
        choice.connection = by_id.get(choice.connection_id or 0)
        if isinstance(choice, Agent):
            choice.fallback_connection = by_id.get(choice.fallback_connection_id or 0)
        return choice


def choose_model(choice: Choice, models: Models | None = None) -> Endpoint:
    roles = (models := models or Models.read()).roles
    reference, context_tokens = _reference(choice, roles)
    # The oldest connection serves when no model is chosen, so that adding another changes nothing.
    if not (reference := reference or next(iter(models.connections), "")):
        raise _not_configured("No model is set up.")
    try:
        connection, model = model_among(models.connections, reference)
    except ValidationError as error:
        raise _not_configured(f"Cannot use the model {reference}. {error.messages[0]}") from None
    if is_makers(connection.url, connection.protocol_in_use):
        usual = MAKERS[connection.protocol_in_use][1]
    else:
        usual = preset.model if (preset := preset_at(connection.url)) else ""  # empty leaves it to the server
    if usual and not (connection.has_key or has_credential(connection.headers)):
        raise _not_configured(f"The connection {connection} has no key.")
    model = model or connection.default_model or next(iter(connection.allowed_models), usual)
    tuning = replace(_tuning(choice, roles.get(choice.role)), context_tokens=context_tokens)
    return endpoint_of(connection, model, tuning)


def endpoint_of(connection: Connection, model: str, tuning: Tuning = UNTUNED) -> Endpoint:
    return Endpoint(
        connection.name,
        connection.url,
        model,
        connection.api_key,
        connection.prices,
        connection.protocol_in_use,
        tuning,
        connection.max_calls,
        connection.headers,
        connection.cloud,
    )


def is_priced(choice: Choice) -> bool:
    """Whether calls to the chosen model are known to cost money, or might once its name is known."""
    try:
        endpoint = choose_model(choice)
    except Failed:
        return False  # its run will fail, and say why
    if not endpoint.model:  # left to the server
        return any(likely_cost(replace(endpoint, model=name), 1) for name in endpoint.prices)
    return bool(likely_cost(endpoint, 1))


def _reference(choice: Choice, roles: dict[str, RoleModel]) -> tuple[str, int | None]:
    """Return the model, and the first `context_tokens` that was given on the way to it."""
    given = choice.tuning.context_tokens
    if choice.model:
        return choice.model, given
    given = given or (roles[choice.role].context_tokens if choice.role in roles else None)
    if (named := _model(choice.role, roles)) or (choice.role == "default" and not choice.otherwise):
        return named, given
    named, inherited = _reference(choice.otherwise or Choice("default"), roles)
    return named, given or inherited


def model_of(role: str) -> str:
    return _model(role, {each.role: each for each in RoleModel.objects.filter(role=role)})


def _model(role: str, stored: dict[str, RoleModel]) -> str:
    return (stored[role].model if role in stored else "") or conf.models.get(role, "")


def _tuning(choice: Choice, role: RoleModel | None) -> Tuning:
    """The agent's settings, and the role's for those that it leaves open."""
    own = {name: each for name, each in vars(choice.tuning).items() if each not in ("", None)}
    return replace(role.tuning, **own) if role else choice.tuning


def first_connection() -> str:
    return next(iter(Models.read().connections), "")


def _not_configured(problem: str) -> Failed:
    return Failed("not_configured", f"{problem} {HOW_TO_CONNECT}")
