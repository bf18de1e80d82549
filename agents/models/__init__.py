from agents.models.agent import Agent
from agents.models.assignment import Assignment
from agents.models.audit import AuditedCall
from agents.models.choice import RoleModel
from agents.models.connection import Connection
from agents.models.conversation import Conversation
from agents.models.knowledge import Rule, Skill
from agents.models.message import Message
from agents.models.question import Question
from agents.models.search import SearchProvider
from agents.models.summary import Summary

__all__ = [
    "Agent",
    "Assignment",
    "AuditedCall",
    "Connection",
    "Conversation",
    "Message",
    "Question",
    "RoleModel",
    "Rule",
    "SearchProvider",
    "Skill",
    "Summary",
]
