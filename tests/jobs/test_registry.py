import pytest
from django.core.exceptions import ImproperlyConfigured

from jobs.registry import job
from tests.harness.plugin import Done, run_errand


def test_a_name_is_registered_once():
    with pytest.raises(ImproperlyConfigured, match="Two jobs"):
        job("errand")(run_errand)


def test_a_job_must_be_typed():
    async def untyped(attempt, input): ...

    def alone(input: Done) -> Done: ...

    for function in (untyped, alone):
        with pytest.raises(ImproperlyConfigured, match=f"{function.__name__} must be `def"):
            job("faulty")(function)
