"""Django looks for an app's admin here. Importing a page registers it."""

from project.console.pages import (  # noqa: F401
    access,
    agents,
    audit,
    connections,
    conversations,
    integrations,
    knowledge,
    periodic,
    questions,
    records,
    runs,
    tasks,
)
