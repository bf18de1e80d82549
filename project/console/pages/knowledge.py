from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest

from agents.models import Rule, Skill
from project.console.forms.base import Form, TextBox, TextField
from project.console.forms.skill import SkillForm
from project.console.pages.base import ShareablePage
from project.console.site import site


@admin.register(Skill, site=site)
class SkillPage(ShareablePage):
    form = SkillForm
    list_display = ["name", "owner", "description"]
    empty_text = "A skill is a set of instructions that agents look up when they need it."
    fields = ["owner", "file", "name", "description", "text", "tools", "metadata", "its_files"]
    readonly_fields = ["its_files"]

    def its_files(self, skill: Skill) -> str:
        return "\n".join(skill.paths if skill.pk else []) or "None"

    def save_model(self, request: HttpRequest, obj: Skill, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if form.folder is not None:
            obj.replace_files(form.folder)
        if form.replaces:
            messages.info(request, f"This has replaced the earlier version of {obj}.")


class RuleForm(Form):
    class Meta:
        field_classes = {"when": TextField}
        widgets = {"when": TextBox(attrs={"rows": 2})}


@admin.register(Rule, site=site)
class RulePage(ShareablePage):
    form = RuleForm
    list_display = ["name", "owner", "when"]
    empty_text = "A rule tells agents what to do in a certain case."
