"""Django looks for an app's admin here. The pages are in `console`."""

from project.console import access, agents, audit, conversations, facilities, knowledge, periodic, runs, tasks

__all__ = [
    "access",
    "agents",
    "audit",
    "conversations",
    "facilities",
    "knowledge",
    "periodic",
    "runs",
    "tasks",
]
