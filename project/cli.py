import importlib.metadata
import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from project.supervisor import follow_supervisor


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    follow_supervisor()
    try:
        _require_own_environment()
        django.setup()  # or Django would hide a fault in the settings behind "Unknown command"
    except ImproperlyConfigured as error:
        sys.exit(f"nightcrew: {error}")
    execute_from_command_line(["nightcrew", *sys.argv[1:]])


def _require_own_environment() -> None:
    if any(importlib.metadata.distributions(name="openai-agents")):
        raise ImproperlyConfigured(
            "The OpenAI Agents SDK is installed here, and its package is also named `agents`. "
            "Give Nightcrew a virtual environment of its own."
        )
