from django.db import Error, connection
from django.http import HttpRequest, JsonResponse

from jobs.live.pubsub import pubsub
from jobs.models import Beat, Worker
from jobs.tasks import attention
from project.api.support.problems import DISK_FULL, data_disk_is_full, problem


def health(request: HttpRequest) -> JsonResponse:
    if data_disk_is_full():
        return problem(503, DISK_FULL)
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
        pubsub().ping()
        if "all" in request.GET and (trouble := _trouble_with_work()):
            return problem(503, trouble)
    except Error:
        return problem(503, "The database is not answering.")
    except OSError:
        return problem(503, "The broker is not answering.")
    return JsonResponse({"status": "ok"})


def _trouble_with_work() -> str:
    """It is not checked unless asked for, since restarting the web process would mend none of it."""
    if not Worker.alive().exists():
        return "No worker is alive."
    return attention.summary() if Beat.alive().exists() else "No scheduler is alive."
