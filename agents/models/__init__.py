"""The tables of agents, conversations and connections, with their rules."""

from agents.models.agent import Agent
from agents.models.assignment import Assignment
from agents.models.audit import AuditedCall
from agents.models.batch import BatchedCall, ProviderBatch
from agents.models.choice import RoleModel
from agents.models.collection import Collection, CollectionState
from agents.models.connection import Connection
from agents.models.conversation import Conversation, Summary
from agents.models.grant import GrantUse
from agents.models.knowledge import Rule, Skill, SkillFile
from agents.models.memory import Memory
from agents.models.message import Message
from agents.models.origin import TaskOrigin
from agents.models.profile import Profile
from agents.models.question import Question
from agents.models.search import SearchProvider
from agents.models.visits import Visits

__all__ = [
    "Agent",
    "Assignment",
    "AuditedCall",
    "BatchedCall",
    "Collection",
    "CollectionState",
    "Connection",
    "Conversation",
    "GrantUse",
    "Memory",
    "Message",
    "Profile",
    "ProviderBatch",
    "Question",
    "RoleModel",
    "Rule",
    "SearchProvider",
    "Skill",
    "SkillFile",
    "Summary",
    "TaskOrigin",
    "Visits",
]
