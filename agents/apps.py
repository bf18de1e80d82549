import contextlib
from importlib import import_module

from celery.signals import worker_init
from django.apps import AppConfig
from django.apps import apps as global_apps
from django.apps.registry import Apps
from django.db.models.signals import post_migrate

# Importing these registers their jobs, tools and receivers.
PARTS = [
    "agents.agent_job",
    "agents.clis.job",
    "agents.deleting",
    "agents.knowledge.searching",
    "agents.questions",
    "agents.shell",
    "agents.steer",
    "agents.subagents.delegate",
    "agents.subagents.demo",
    "agents.subagents.pdf",
    "agents.subagents.research",
    "agents.subagents.visual",
    "agents.tools.commands",
    "agents.tools.files",
    "agents.tools.jobs",
    "agents.tools.planning",
    "agents.tools.task",
    "agents.web.tools",
    "agents.writing.prompt",
    "agents.writing.sql",
]


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        for part in PARTS:
            import_module(part)
        post_migrate.connect(make_built_in_agents, sender=self)
        worker_init.connect(load_slow_libraries)


def make_built_in_agents(apps: Apps = global_apps, **_: object) -> None:
    """Neither is touched once it exists, so what has been changed in them stays."""
    from agents.prompts import render

    looking = ["list_tasks", "get_task", "list_runs", "get_run", "run_events", "read_run_log", "get_status"]
    built_in: dict[str, dict[str, object]] = {
        "default": {"tools": ["*", "schedule_task", "run_task"]},
        "operator": {"tools": looking, "instructions": render("operator")},
    }
    with contextlib.suppress(LookupError):  # this app's migrations have not been applied
        for name, fields in built_in.items():
            apps.get_model("agents", "Agent").objects.get_or_create(owner=None, name=name, defaults=fields)


def load_slow_libraries(**_: object) -> None:
    """Only workers need it, and importing it at the first model call would stall the shared loop."""
    import_module("genai_prices")
