"""Nightcrew's own Celery app. It is not the current or the default one, to which a host's tasks go."""

from typing import Any

from celery import Celery
from kombu import Queue
from kombu.utils.url import parse_url

from jobs.conf import conf
from jobs.live.pubsub import REDIS_TIMEOUTS

CHAT_QUEUE, BACKGROUND_QUEUE = "chat", "background"
HOUSEKEEPING = "nightcrew.housekeeping"
KEY_PREFIX = "nightcrew:"  # of its queues and channels, in a Redis that others may use too


# A host's CELERY_BROKER_URL would win over the first alone.
ADDRESSES = ("broker_url", "broker_read_url", "broker_write_url")


def _broker() -> dict[str, Any]:
    if conf.redis_url:
        # Under ack emulation a worker exits if Redis drops while it holds a message, and sends it twice.
        options = {"ack_emulation": False, "max_retries": 0, "global_keyprefix": KEY_PREFIX, **REDIS_TIMEOUTS}
        return {
            **dict.fromkeys(ADDRESSES, conf.redis_url),
            "broker_transport_options": options,
            "broker_use_ssl": parse_url(conf.redis_url).get("ssl"),  # Flower reads it only from here
        }
    queues = str(conf.broker_folder / "queues")
    return {
        **dict.fromkeys(ADDRESSES, "filesystem://localhost//"),
        "broker_transport": "jobs.broker.filesystem:Transport",
        "broker_transport_options": {
            "data_folder_out": queues,
            "control_folder": str(conf.broker_folder),
        },
    }


# Given here, the backend wins over a host's CELERY_RESULT_BACKEND.
app = Celery("nightcrew", backend="disabled", fixups=[], set_as_current=False)
app.conf.update(
    **_broker(),
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    beat_schedule={
        "Housekeeping": {"task": HOUSEKEEPING, "schedule": 300, "options": {"expire_seconds": 300}}
    },
    beat_scheduler="jobs.tasks.periodic:RowScheduler"
    if conf.stand_alone
    else "jobs.tasks.scheduler:Scheduler",
    result_backend_thread_safe=True,  # there is none, and each thread would otherwise set its own up
    result_expires=None,
    task_acks_late=True,
    task_default_queue=BACKGROUND_QUEUE,
    task_ignore_result=True,
    task_queues=[Queue(name, routing_key=name) for name in (CHAT_QUEUE, BACKGROUND_QUEUE)],
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_consumer="jobs.worker.executor.consumer:Consumer",
    worker_enable_prefetch_count_reduction=False,
    worker_pool="jobs.worker.executor.pool:Pool",
    worker_prefetch_multiplier=1,
    worker_send_task_events=True,
)
