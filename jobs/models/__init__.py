from jobs.models.run import Event, Run
from jobs.models.task import Task
from jobs.models.worker import Worker

__all__ = ["Event", "Run", "Task", "Worker"]
