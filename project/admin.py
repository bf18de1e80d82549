"""Django looks for an app's admin here. The pages are in `console`."""

from project.console import (  # noqa: F401
    access,
    agents,
    audit,
    connections,
    conversations,
    facilities,
    knowledge,
    periodic,
    questions,
    records,
    runs,
    tasks,
    tokens,
)
