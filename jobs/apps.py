from importlib import import_module

from django.apps import AppConfig

# Importing these registers their jobs and receivers.
PARTS = [
    "jobs.actions.command",
    "jobs.actions.delivery",
    "jobs.actions.mcp_tool",
    "jobs.deleting",
    "jobs.tasks.aftermath",
]


class JobsConfig(AppConfig):
    name = "jobs"

    def ready(self) -> None:
        for part in PARTS:
            import_module(part)
