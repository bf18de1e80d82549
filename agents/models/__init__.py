from agents.models.agent import Agent
from agents.models.choice import RoleModel
from agents.models.connection import Connection
from agents.models.conversation import Assignment, Conversation, Message
from agents.models.question import Question
from agents.models.summary import Summary

__all__ = ["Agent", "Assignment", "Connection", "Conversation", "Message", "Question", "RoleModel", "Summary"]
