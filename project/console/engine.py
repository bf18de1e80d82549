"""The templates of Nightcrew's pages, which hold only while one of its requests is being answered.

Django and Unfold look a template up in every engine, and their `admin/` templates have the same names.
So this engine comes first, and has nothing for any other request. A host's pages stay as they are.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.resources import files
from typing import Any

from django.template import TemplateDoesNotExist, engines
from django.template.backends.base import BaseEngine
from django.template.backends.django import DjangoTemplates

from agents.prompts import TEMPLATES

NAME = "nightcrew"
PACKAGES = ("unfold", "django.contrib.admin", "drf_spectacular", "django_celery_beat", "django.forms")
OPTIONS = {
    "libraries": {"console": "project.console.filters"},
    "context_processors": [
        "django.template.context_processors.request",
        "django.contrib.auth.context_processors.auth",
        "django.contrib.messages.context_processors.messages",
    ],
}

_is_in_force = ContextVar("is_in_force", default=False)


class Engine(BaseEngine):
    def __init__(self, params: dict[str, Any]) -> None:
        super().__init__({name: value for name, value in params.items() if name != "OPTIONS"})
        folders = [TEMPLATES / "pages", *(str(files(each) / "templates") for each in PACKAGES)]
        self.inner = DjangoTemplates(params | {"DIRS": folders, "OPTIONS": OPTIONS})

    def get_template(self, template_name: str) -> Any:
        if not _is_in_force.get():
            raise TemplateDoesNotExist(template_name, backend=self)
        return self.inner.get_template(template_name)


@contextmanager
def own_templates() -> Iterator[None]:
    if NAME not in engines.templates:
        ours = {"BACKEND": f"{__name__}.Engine", "NAME": NAME, "DIRS": [], "APP_DIRS": False, "OPTIONS": {}}
        vars(engines)["templates"] = {NAME: ours, **engines.templates}
    token = _is_in_force.set(True)
    try:
        yield
    finally:
        _is_in_force.reset(token)
