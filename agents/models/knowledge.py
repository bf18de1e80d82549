"""Skills and playbook rules, which an agent finds with `search_knowledge`."""

from __future__ import annotations

from typing import ClassVar

from django.core.validators import MaxLengthValidator
from django.db import models

from agents.models.agent import require_names
from agents.models.shareable import Shareable, ShareableQuerySet


class Skill(Shareable):
    """How to do a kind of work. An agent is given it once `search_knowledge` has found it."""

    description = models.TextField(
        validators=[MaxLengthValidator(2000)], help_text="What it is for, and when."
    )
    text = models.TextField(
        validators=[MaxLengthValidator(100_000)], help_text="The instructions, in Markdown."
    )
    tools = models.JSONField(
        default=list, blank=True, help_text="Finding one of these tools loads the skill too. It grants none."
    )
    metadata = models.JSONField(default=dict, blank=True, help_text="The rest of a SKILL.md's front matter.")

    objects: ClassVar[ShareableQuerySet[Skill]]

    def clean(self) -> None:
        self.tools, self.metadata = self.tools or [], self.metadata or {}
        require_names(self.tools, "tools")


class Rule(Shareable):
    """A line of the playbook: in this situation, do that."""

    when = models.CharField(max_length=500)
    text = models.TextField(validators=[MaxLengthValidator(4000)])

    objects: ClassVar[ShareableQuerySet[Rule]]
