"""The tables of runs, tasks and what they use, with their rules."""

from jobs.models.access import McpServer, Secret, ServiceAccount
from jobs.models.budget import Budget
from jobs.models.command import Command
from jobs.models.event import Event
from jobs.models.exposure import Exposure, Upload
from jobs.models.map import Map, MapItem
from jobs.models.memo import Memo
from jobs.models.oauth import McpGrant, OAuthFlow
from jobs.models.restore import Restore
from jobs.models.revision import Revision
from jobs.models.run import Run
from jobs.models.service import Service
from jobs.models.subject import SubjectCeiling
from jobs.models.task import Task
from jobs.models.totals import DailyRuns, DailyUsage, Spending
from jobs.models.triggers import Destination, NotificationTarget, Trigger, Webhook
from jobs.models.watch import Watch, WatchItem
from jobs.models.worker import Beat, Worker

__all__ = [
    "Beat",
    "Budget",
    "Command",
    "DailyRuns",
    "DailyUsage",
    "Destination",
    "Event",
    "Exposure",
    "Map",
    "MapItem",
    "McpGrant",
    "McpServer",
    "Memo",
    "NotificationTarget",
    "OAuthFlow",
    "Restore",
    "Revision",
    "Run",
    "Secret",
    "Service",
    "ServiceAccount",
    "Spending",
    "SubjectCeiling",
    "Task",
    "Trigger",
    "Upload",
    "Watch",
    "WatchItem",
    "Webhook",
    "Worker",
]
