"""Which model a run uses. Asked afresh each time that a run starts or resumes."""

from django.conf import settings
from django.core.exceptions import ValidationError

from agents.models import Connection, RoleModel
from agents.models.connection import OPENAI_MODEL, OPENAI_URL, find_model
from agents.providers.types import Endpoint
from jobs.outcomes import Failed

HOW_TO_CONNECT = (
    "Set OPENAI_API_KEY, or OPENAI_BASE_URL for a local server, or add a connection in the admin. "
    "NIGHTCREW_MODEL chooses the model, as connection/model."
)


def choose_model(role: str, preferred: str = "") -> Endpoint:
    """The preferred model, else the role's, else the default role's, else the only connection's default."""
    reference = preferred or model_of(role) or model_of(RoleModel.Role.DEFAULT) or _only_connection()
    try:
        connection, model = find_model(reference)
    except ValidationError as error:
        raise _not_configured(f"Cannot use the model {reference}. {error.messages[0]}") from None
    if connection.url == OPENAI_URL and not connection.has_key:
        raise _not_configured(f"The connection {connection} has no key.")
    return Endpoint(
        connection.name,
        connection.url,
        model or _default_of(connection),
        connection.api_key,
        connection.prices,
    )


def model_of(role: str) -> str:
    stored = RoleModel.objects.select_related("connection").filter(role=role).first()
    return (stored and stored.model) or settings.ENVIRONMENT_MODELS.get(role, "")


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


def _default_of(connection: Connection) -> str:
    """Empty leaves it to the server, which may have just one."""
    usual = OPENAI_MODEL if connection.url == OPENAI_URL else ""
    return connection.default_model or next(iter(connection.allowed_models), usual)


def _not_configured(problem: str) -> Failed:
    return Failed("not_configured", f"{problem} {HOW_TO_CONNECT}")
