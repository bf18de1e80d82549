"""The `map_results` job: it writes the results of a large map that was stopped, or had a row retried."""

from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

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


def _refuse_by_hand(principal: User, input: MapResultsInput) -> None:
    raise ValidationError({"kind": "This job starts by itself, when the results of a map have changed."})


@job(WRITER, resumable=True, retries=3, can_be_dry=True, check=_refuse_by_hand)
def write_map_results(attempt: Attempt, input: MapResultsInput) -> MapResultsResult:
    for state in Map.objects.filter(pk=input.map):
        try:
            publish(state)
        except FileError as error:
            raise Failed("limit", not_copied(state, error)) from None
    return MapResultsResult()
