"""Which model a run uses. Asked afresh each time that a run starts or resumes."""

from dataclasses import asdict, dataclass, field, replace

from django.conf import settings
from django.core.exceptions import ValidationError

from agents.models import Connection, RoleModel
from agents.models.choice import find_model
from agents.models.connection import MAKERS
from agents.providers.types import Endpoint, Tuning
from jobs import rows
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
    otherwise: str = ""  # comes after the role's, and before the default role's

    def aside(self, role: str) -> "Choice":
        """For a chore of this run's, such as a summary: that role's model or else this one."""
        return Choice(role, fallback=self.fallback, otherwise=self.model)


def choose_model(choice: Choice) -> Endpoint:
    roles = {each.role: each for each in rows.find(RoleModel)}
    reference = (
        choice.model
        or _model(choice.role, roles)
        or choice.otherwise
        or _model(RoleModel.Role.DEFAULT, roles)
    )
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


def model_of(role: str) -> str:
    return _model(role, {each.role: each for each in rows.find(RoleModel, role=role)})


def _model(role: str, stored: dict[str, RoleModel]) -> str:
    return (stored[role].model if role in stored else "") or settings.ENVIRONMENT_MODELS.get(role, "")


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
