from django.db import Error, connection
from django.http import HttpRequest, JsonResponse

from jobs.live.pubsub import pubsub
from project.api.support.problems import DISK_FULL, data_disk_is_full, problem


def health(request: HttpRequest) -> JsonResponse:
    if data_disk_is_full():
        return problem(503, DISK_FULL)
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
        pubsub().ping()
    except Error:
        return problem(503, "The database is not answering.")
    except OSError:
        return problem(503, "The broker is not answering.")
    return JsonResponse({"status": "ok"})
