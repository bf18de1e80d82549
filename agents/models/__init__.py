from agents.models.agent import Agent
from agents.models.connection import Connection, RoleModel
from agents.models.conversation import Assignment, Conversation, Message

__all__ = ["Agent", "Assignment", "Connection", "Conversation", "Message", "RoleModel"]
