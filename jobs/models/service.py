"""An outside system that agents can use, with a key that they never see, and the kinds of those."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeVar

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured, PermissionDenied, ValidationError
from django.core.validators import RegexValidator
from django.db import models, transaction
from django.db.models import Q
from pydantic import AfterValidator, Field
from yarl import URL

from jobs.db.secrets import Sealed
from jobs.models.access import IntegrationQuerySet, IntegrationWithSecrets
from jobs.models.validators import UniquelyNamed, between, has_moved, stored_copy
from jobs.network import NOT_PUBLIC, is_loopback, is_plainly_private, validate_url
from jobs.outcomes import Failed
from jobs.rights import may_act_as, reaches_everyone, within_reach
from jobs.schemas import Schema, parse, reason_of

if TYPE_CHECKING:
    from django.contrib.auth.models import User

validate_service_name = RegexValidator(
    r"\A[A-Za-z0-9][A-Za-z0-9_-]*\Z",
    "Use ASCII letters, digits, '_' and '-', since it is part of its tools' names.",
)

HIDDEN = "/…"  # stands for the rest of a secret address
# A kind's own fields stand beside these, in REST and in forms.
COMMON_FIELDS = {
    *("name", "kind", "owner", "shared", "base_url", "description", "secrets", "has_secrets", "oauth"),
    *("redirect_uri", "trusted", "timeout", "everyone", "users", "tools", "created_at", "forget"),
}

K = TypeVar("K", bound="type[ServiceKind]")


def _secure(address: str) -> str:
    try:
        validate_url(address)
    except ValidationError as error:
        raise ValueError(reason_of(error).rstrip(".")) from None
    url = URL(address)
    if (url.scheme != "https" and not is_loopback(url.host or "")) or url.fragment:
        raise ValueError("Give an https address, with no #")
    return address


Endpoint = Annotated[str, Field(max_length=1000), AfterValidator(_secure)]


class OAuth(Schema):
    """Client credentials or, with an `authorize_url`, each user's consent."""

    token_url: Endpoint = Field(title="Token URL")
    client_id: str = Field(title="Client ID", min_length=1, max_length=500)
    client_secret: str = Field("", max_length=4000, json_schema_extra={"writeOnly": True})
    authorize_url: Endpoint | None = Field(
        None, title="Authorize URL", description="With it, each user connects their own account."
    )
    scopes: str = Field("", max_length=1000, pattern=r"^[ !#-\[\]-~]*$", description="With spaces between.")
    audience: str = Field(
        "", max_length=500, description="The API's identifier, if the provider asks for one."
    )


class ServiceKind:
    """A sort of outside system, such as a mailbox. `agents.tools.services.verb` gives it its tools."""

    name: ClassVar[str]  # its tools' names begin with it
    label: ClassVar[str]
    example: ClassVar[str]  # of a base URL
    settings: ClassVar[type[Schema]] = Schema  # a service's fields besides `base_url`. None is secret
    secrets: ClassVar[Mapping[str, str] | None] = {}  # a label for each name. None allows any names
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # by provider: fields, and `advice` on logging in
    extra: ClassVar[str] = ""  # that has its libraries
    personal: ClassVar[bool] = False  # any user may register their own, on a public host
    takes_oauth: ClassVar[bool] = False  # its tools use `agents.services.oauth` if a service has `oauth`
    longest_name: ClassVar[int] = 30  # of a service, so that its tools' names are not too long for a model

    def check(self, service: Service) -> None:
        """Raise a ValidationError if a field is wrong. This connects to nothing."""

    def addresses(self, service: Service) -> list[str]:
        """Return the URLs that its secrets are sent to. The secrets are cleared if these change."""
        return [service.base_url]

    def is_address_secret(self, service: Service) -> bool:
        """Whether its `base_url` lets anyone in, as a private calendar's does. Only its host is shown."""
        return False

    def permission(self, service: Service) -> str:
        """Name the permission that it takes to register or change a service with these values, if any."""
        return ""

    async def test(self, service: Service, user: User) -> str:
        """Connect as the user, change nothing, and say what was found. A ToolError names a fault's cause."""
        raise Failed("not_configured", f"The kind {self.name} has no test.")


SERVICE_KINDS: dict[str, ServiceKind] = {}


def service_kind(kind: K) -> K:
    if kind.name in SERVICE_KINDS or kind.name == "mcp" or not re.fullmatch("[a-z][a-z0-9]{0,19}", kind.name):
        raise ImproperlyConfigured(f"{kind.__name__} needs a name of its own, in up to 20 small letters.")
    if taken := COMMON_FIELDS & kind.settings.model_fields.keys():
        raise ImproperlyConfigured(f"Every service has {min(taken)}, so {kind.__name__} cannot add it.")
    SERVICE_KINDS[kind.name] = kind()
    return kind


class ServiceQuerySet(IntegrationQuerySet["Service"]):
    def usable_by(self, *users: User) -> Self:
        """A user's own service is theirs alone: not even a superuser's agents may use it."""
        shared = IntegrationQuerySet[Service](self.model).filter(owner=None).usable_by(*users)
        return self.filter(Q(owner__in=users) | Q(pk__in=shared.values("pk")))

    def visible_to(self, user: User) -> Self:
        """Filter to those whose settings the user may read."""
        if reaches_everyone(user):
            return self.all()
        is_operator = user.has_perm("jobs.view_service") or user.has_perm("jobs.change_service")
        return self.filter(within_reach(user, "owner") | (Q(owner=None) if is_operator else Q()))

    def named_for(self, user: User) -> Self:
        """Filter to what names mean to this user: their own services, and the operator's of other names."""
        own_names = self.model.objects.filter(owner=user).values("name")
        return self.filter(Q(owner=user) | Q(owner=None) & ~Q(name__in=own_names))


class Service(UniquelyNamed, IntegrationWithSecrets):
    name = models.CharField(max_length=50, validators=[validate_service_name])
    kind = models.CharField(max_length=20, default="http")
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="Only its owner may use it. With none, it is the operator's.",
    )
    base_url = models.CharField("base URL", max_length=500, help_text="No call leaves it.")
    settings = models.JSONField(default=dict, blank=True, help_text="The fields of its kind.")
    description = models.TextField(
        blank=True, max_length=4000, help_text="For the model: what the service is, and how to use it."
    )
    trusted = models.BooleanField(
        default=False, help_text="No stranger can write in its answers, so they do not expose a conversation."
    )
    timeout = models.IntegerField(default=60, validators=between(1, 3600), help_text="Seconds, for a call.")
    oauth_settings = models.JSONField(default=dict, editable=False)
    sealed_client_secret = models.TextField(editable=False, default="")
    sealed_secret_url = models.TextField(editable=False, default="")

    client_secret = Sealed()
    secret_url = Sealed()  # a secret base URL. The column `base_url` then holds only `shown_url`

    objects: ClassVar[Any] = ServiceQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_service_a_name", fields=["owner", "name"]),
            models.UniqueConstraint(
                name="one_shared_service_a_name", fields=["name"], condition=Q(owner=None)
            ),
        ]

    @transaction.atomic
    def save(self, **options: Any) -> None:
        self._forget_moved_secrets()
        if (stored := stored_copy(self)) and (stored.oauth or self.oauth):
            if (stored.client, stored.oauth, stored.owner_id) != (self.client, self.oauth, self.owner_id):
                self.accounts.all().delete()
            self.flows.all().delete()  # with a failure that the change may have put right
        whole, self.base_url = self.base_url, self.shown_url
        if not whole.endswith(HIDDEN):
            self.secret_url = whole if whole != self.base_url else ""
        try:
            super().save(**options)
        finally:
            self.base_url = whole

    @classmethod
    def from_db(cls, *row: Any, **options: Any) -> Self:
        """A secret address stays hidden if its secret key is gone, or the plugin that would hide it."""
        service = super().from_db(*row, **options)
        if vars(service).get("base_url", "").endswith(HIDDEN) and service.kind in SERVICE_KINDS:
            with suppress(Failed):
                service.base_url = service.secret_url or service.base_url
        return service

    @property
    def driver(self) -> ServiceKind:
        if self.kind not in SERVICE_KINDS:
            raise ValidationError({"kind": f"Choose from: {', '.join(sorted(SERVICE_KINDS))}."})
        return SERVICE_KINDS[self.kind]

    @property
    def options(self) -> Any:
        """Its `settings`, as its kind's schema, with the defaults filled in."""
        return parse(self.driver.settings, self.settings, "settings")

    @property
    def addresses(self) -> list[str]:
        return self.driver.addresses(self)

    @property
    def shared(self) -> bool:
        return self.owner_id is None

    @property
    def shown_url(self) -> str:
        """The base URL, as pages and the API give it."""
        is_secret = self.kind in SERVICE_KINDS and self.base_url and self.driver.is_address_secret(self)
        return f"{URL(self.base_url).origin()}{HIDDEN}" if is_secret or self._was_hidden() else self.base_url

    def _was_hidden(self) -> bool:
        """An address stays secret until it is replaced, or a change of another field could reveal it."""
        with suppress(Failed):
            return bool(self.sealed_secret_url) and self.secret_url == self.base_url
        return False

    def permission_lacked(self, user: User, action: str) -> str:
        """Name what the user lacks to `add`, `change` or `delete` it with its present values, if anything."""
        if self.owner and not may_act_as(user, self.owner):
            raise PermissionDenied(f"The service {self} is another user's.")
        needed = [f"jobs.{action}_service"] if self.shared else []
        if action != "delete" and self.kind in SERVICE_KINDS:
            needed.append(self.driver.permission(self))
        return next((each for each in needed if each and not user.has_perm(each)), "")

    def require_permission(self, user: User, action: str) -> None:
        if lacked := self.permission_lacked(user, action):
            raise PermissionDenied(f"To {action} this service takes the permission {lacked}.")

    @property
    def oauth(self) -> dict[str, str]:
        """The fields of `OAuth` that are set, but not the secret, which is `client_secret`."""
        return dict(self.oauth_settings)

    @oauth.setter
    def oauth(self, given: object) -> None:
        """The secret is kept if it is left out."""
        if given in (None, {}):
            self.oauth_settings, self.client_secret = {}, ""
            return
        oauth = parse(OAuth, given, "oauth")
        self.oauth_settings = oauth.model_dump(exclude_defaults=True, exclude={"client_secret"})
        if "client_secret" in oauth.model_fields_set:
            self.client_secret = oauth.client_secret

    @property
    def needs_consent(self) -> bool:
        return "authorize_url" in self.oauth

    @property
    def client(self) -> list[object]:
        """Who asks for tokens, where, and where they go. The client's secret does not outlast a change."""
        own = [self.oauth.get(name) for name in ("client_id", "token_url", "authorize_url")]
        return [*own, self.kind, self.addresses]

    def clean(self) -> None:
        driver, self.settings = self.driver, self.settings or {}
        parse(driver.settings, self.settings, "settings")
        if len(self.name) > driver.longest_name:
            raise ValidationError({"name": f"May have {driver.longest_name} characters at most."})
        if self.owner_id and not driver.personal:
            raise ValidationError({"owner": f"A service of the kind {self.kind} can only be a shared one."})
        if self.base_url.endswith(HIDDEN):
            raise ValidationError({"base_url": "Give the whole address. It is secret, so it is never shown."})
        self._forget_moved_secrets()
        if driver.secrets is not None and self.secrets.keys() - driver.secrets.keys():
            raise ValidationError({"secrets": f"It takes only: {', '.join(driver.secrets) or 'none'}."})
        if self.oauth and not driver.takes_oauth:
            raise ValidationError({"oauth": f"A service of the kind {self.kind} takes no OAuth."})
        if self.oauth and not (self.needs_consent or self.sealed_client_secret):
            problem = "client_secret: Client credentials need it, and again whenever an address changes."
            raise ValidationError({"oauth": problem})
        driver.check(self)
        if self.owner_id:
            self._require_public_hosts()

    def _require_public_hosts(self) -> None:
        """An early answer for a mistake. What holds is the check on connecting."""
        fields = {str(value): name for name, value in self.settings.items()}
        places = [(fields.get(each, "base_url"), each) for each in (self.base_url, *self.addresses)]
        for field, address in [*places, ("oauth", self.oauth.get("token_url", ""))]:
            if is_plainly_private(url := URL(address)):
                place = f"{url.host}:{url.port}" if url.port else url.host
                raise ValidationError({field: f"Your own service cannot be at {place}: {NOT_PUBLIC}."})

    def _forget_moved_secrets(self) -> None:
        if has_moved(self, "sealed_secrets_json", "kind", "addresses"):
            self.secrets_json = ""
        if self.sealed_client_secret and has_moved(self, "sealed_client_secret", "client"):
            self.client_secret = ""
