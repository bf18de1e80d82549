"""The base of agents, skills and rules, which belong to one user or are shared."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import F, Q

from jobs.models.validators import UniquelyNamed, validate_name
from jobs.rights import may_act_as, reaches_everyone, within_reach

if TYPE_CHECKING:
    from django.contrib.auth.models import User

S = TypeVar("S", bound="Shareable")


class ShareableQuerySet(models.QuerySet[S]):
    def usable_by(self, user: User) -> Self:
        return self.filter(Q(owner=user) | Q(owner=None))

    def visible_to(self, user: User) -> Self:
        return self if reaches_everyone(user) else self.filter(within_reach(user, "owner") | Q(owner=None))

    def named(self, name: str, user: User) -> S | None:
        """The user's own of this name, or else the shared one."""
        return self.all_named(name, user).first()

    def all_named(self, name: str, user: User) -> Self:
        return self.usable_by(user).filter(name=name).order_by(F("owner").asc(nulls_last=True))

    def require(self, name: str, user: User) -> S:
        if instance := self.named(name, user):
            return instance
        raise ValidationError(f"No {self.model._meta.verbose_name} is named {name!r}.")


class Shareable(UniquelyNamed):
    """An agent, a skill or a rule. It belongs to one user or, with no owner, is shared with everyone."""

    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="With no owner it is shared: everyone may use it.",
    )
    name = models.CharField(max_length=100, validators=[validate_name])
    created_at = models.DateTimeField(auto_now_add=True)

    objects: ClassVar[Any] = ShareableQuerySet.as_manager()

    class Meta:
        abstract = True
        default_permissions = ("share",)
        constraints = [
            models.UniqueConstraint(name="one_%(class)s_a_name", fields=["owner", "name"]),
            models.UniqueConstraint(
                name="one_shared_%(class)s_a_name", fields=["name"], condition=Q(owner=None)
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def shared(self) -> bool:
        return self.owner_id is None

    @classmethod
    def sharing_permission(cls) -> str:
        return f"agents.share_{cls._meta.model_name}"

    def editable_by(self, user: User) -> bool:
        return may_act_as(user, self.owner) if self.owner else user.has_perm(self.sharing_permission())
