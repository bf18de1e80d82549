"""The `map_results` job: it writes the results of a large map that was stopped, or had a row retried."""

from uuid import UUID

from jobs.files.workspace import FileError
from jobs.kinds.maps.publishing import WRITER, not_copied, publish
from jobs.models import Map
from jobs.outcomes import Failed
from jobs.registry import job
from jobs.schemas import Schema
from jobs.worker.attempt import Attempt


class MapResultsInput(Schema):
    map: UUID


class MapResultsResult(Schema):
    pass


@job(
    WRITER,
    resumable=True,
    retries=3,
    can_be_dry=True,
    exposes=False,
    internal=True,
    not_by_hand="This job starts by itself, when the results of a map have changed.",
)
def write_map_results(attempt: Attempt, input: MapResultsInput) -> MapResultsResult:
    for state in Map.objects.filter(pk=input.map):
        try:
            publish(state)
        except FileError as error:
            raise Failed("limit", not_copied(state, error)) from None
    return MapResultsResult()
