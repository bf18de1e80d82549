"""Preparing Nightcrew's worker, beat or Flower. These changes must not reach a host's own processes."""

import warnings

from celery import Celery, signals
from celery._state import get_current_app
from kombu.transport.virtual import QoS

from jobs.broker.app import app
from project.upkeep.processes import mark_running


def prepared_app() -> Celery:
    mark_running()
    signals.setup_logging.connect(_keep_djangos_logging)
    QoS.restore_at_shutdown = False  # the database has every run, so a message in hand needs no saving
    warnings.filterwarnings("ignore", r"(?s).*worker_cancel_long_running_tasks_on_connection_loss")
    # A worker makes its app the default. A host's tool that calls `delay` must still reach the host's.
    hosts = get_current_app()
    signals.celeryd_after_setup.connect(lambda **_: hosts.set_default(), weak=False)
    return app


def _keep_djangos_logging(**_: object) -> None:
    """Having a receiver is what tells Celery to leave logging alone."""
