from pathlib import Path

from django.conf import settings

from agents.models import Assignment, Conversation


def folder_of(conversation: Conversation) -> Path:
    return settings.HOME / "workspaces" / str(conversation.pk)


def workspace_of(conversation: Conversation) -> Path:
    """A job works in the folder of the conversation that it steers."""
    outer = Assignment.objects.filter(speaks_in=conversation).exclude(steers=None).first()
    if outer and outer.steers:
        return workspace_of(outer.steers)
    folder = folder_of(conversation)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
