"""The workspace files that the console's pages list."""

from django.http import HttpRequest

from agents.conversations.workspaces import may_use
from jobs.files.workspace import Entry, Workspace
from project.api.auth.authentication import user_of

SHOWN = 50


def listing(request: HttpRequest, workspace: Workspace) -> list[Entry]:
    return workspace.files(limit=SHOWN) if may_use(user_of(request), workspace) else []
