from __future__ import annotations

from typing import TYPE_CHECKING, Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from django.db.models import F, Q

from agents.limits import Limits
from agents.models.choice import ModelChoice, find_model, reference_to
from agents.models.connection import Connection
from agents.tools.registry import TOOLS, Tool
from jobs.models.names import validate_name
from jobs.rights import may_act_as, within_reach
from jobs.schemas import parse

if TYPE_CHECKING:
    from django.contrib.auth.models import User

DEFAULT = "default"
CONTEXT_TOKENS = 100_000


class AgentQuerySet(models.QuerySet["Agent"]):
    def usable_by(self, user: User) -> Self:
        return self.filter(Q(owner=user) | Q(owner=None))

    def visible_to(self, user: User) -> Self:
        return self if user.is_superuser else self.filter(within_reach(user, "owner") | Q(owner=None))

    def named(self, name: str, user: User) -> Agent | None:
        """The user's own agent of this name, or else the shared one."""
        return self.usable_by(user).filter(name=name).order_by(F("owner").asc(nulls_last=True)).first()


class Agent(ModelChoice):
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="agents",
        help_text="With no owner it is shared: everyone may use it.",
    )
    name = models.CharField(max_length=100, validators=[validate_name])
    instructions = models.TextField(blank=True)
    tools = models.JSONField(
        null=True, blank=True, help_text="A list of names. null means the built-in ones."
    )
    limits = models.JSONField(default=dict, blank=True)
    fallback_connection = models.ForeignKey(
        Connection, models.PROTECT, null=True, blank=True, related_name="+"
    )
    fallback_model_name = models.CharField(max_length=200, blank=True)
    context_tokens = models.IntegerField(
        default=CONTEXT_TOKENS,
        validators=[MinValueValidator(1000)],
        help_text="The most that a request may hold.",
    )
    toon = models.BooleanField(
        "TOON", default=False, help_text="Send tables as TOON, which is shorter than JSON."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    objects = AgentQuerySet.as_manager()

    class Meta:
        permissions = [("share_agent", "Can make and change shared agents")]
        constraints = [
            models.UniqueConstraint(name="one_agent_a_name", fields=["owner", "name"]),
            models.UniqueConstraint(name="one_shared_agent_a_name", fields=["name"], condition=Q(owner=None)),
        ]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        super().clean()
        self.limits = {} if self.limits is None else self.limits
        parse(Limits, self.limits, "limits")
        if self.tools is not None and not isinstance(self.tools, list):
            raise ValidationError({"tools": "Give a list of names."})
        known = sorted(name for name, tool in TOOLS.items() if tool.listed)
        for name in self.tools or []:
            if name not in known:
                raise ValidationError(
                    {"tools": f"No tool is named {name!r}. Choose from: {', '.join(known)}."}
                )

    @property
    def fallback(self) -> str:
        return reference_to(self.fallback_connection, self.fallback_model_name)

    @fallback.setter
    def fallback(self, reference: str | None) -> None:
        self.fallback_connection, self.fallback_model_name = (
            find_model(reference) if reference else (None, "")
        )

    @property
    def shared(self) -> bool:
        return self.owner_id is None

    def editable_by(self, user: User) -> bool:
        return may_act_as(user, self.owner) if self.owner else user.has_perm("agents.share_agent")

    def toolbox(self) -> list[Tool]:
        names = [name for name, tool in TOOLS.items() if tool.built_in] if self.tools is None else self.tools
        return [TOOLS[name] for name in sorted(set(names)) if name in TOOLS]
