"""Six fields that make sense with the seconds last, and also with the seconds first."""

import io
from datetime import UTC, datetime
from itertools import islice

import pytest
from django.core.exceptions import ValidationError
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st

from jobs.models import Task
from jobs.models.schedules import Schedule, is_ambiguous, refuse_if_ambiguous, unambiguous
from project.models import Token
from tests.project.bearing import bearing

V1, SEVEN = "/api/v1/", "0 0 7 * * *"


def ticks(cron):
    return list(islice(Schedule.parse(cron, "UTC").ticks(datetime(2030, 1, 1, tzinfo=UTC)), 70))


@pytest.mark.parametrize(
    ("cron", "last", "first"),
    [
        (SEVEN, "0 0 7 * * 00-59", "0 7 * * *"),
        ("0 0 9 * * 1-5", "0 0 9 * * 01-05", "0 9 * * 1-5"),
        ("*/5 * * * * *", "*/5 * * * * 00-59", "* * * * * */5"),
        ("0 */5 * * * *", "0 */5 * * * 00-59", "*/5 * * * *"),
        ("30 7 * * * 0", "30 7 * * *", "7 * * * 0 30"),
    ],
)
def test_the_refusal_gives_both_readings_and_how_to_write_each(cron, last, first):
    with pytest.raises(ValidationError) as refusal:
        refuse_if_ambiguous(cron)
    message = refusal.value.message_dict["cron"][0]
    assert (f"write {last}. With" in message, message.endswith(f"write {first}.")) == (True, True)
    assert (is_ambiguous(last), is_ambiguous(first), ticks(last) == ticks(cron)) == (False, False, True)


@pytest.mark.parametrize(
    "cron", ["0 7 * * *", "* * * * * *", "* * * * * */5", "0 7 * * * 30", "0 7 * * * 05", "@daily"]
)
def test_an_expression_with_one_sensible_reading_is_accepted(cron):
    assert not is_ambiguous(cron)


@pytest.mark.parametrize(
    ("cron", "meant"), [("0 30 9 * * 1-5", "30 9 * * 1-5"), ("0 0 7 * * MON", "0 7 * * mon")]
)
def test_one_that_works_only_with_the_seconds_first_is_translated_in_its_error(cron, meant):
    with pytest.raises(ValidationError) as refusal:
        Schedule.parse(cron, "UTC")
    assert refusal.value.messages[0].endswith(f"write {meant}.")


@given(st.lists(st.sampled_from(["*", "*/2", "1", "7", "1-5", "2,4", "1-6/2"]), min_size=6, max_size=6))
def test_the_unambiguous_form_has_the_same_ticks(fields):
    if is_ambiguous(cron := " ".join(fields)):
        assert not is_ambiguous(unambiguous(cron))
        assert Schedule.parse(unambiguous(cron), "UTC").patterns == Schedule.parse(cron, "UTC").patterns


@pytest.fixture
def stored(user):
    return Task.objects.create(owner=user, name="old", kind="agent", input={"prompt": "Hi."}, cron=SEVEN)


def test_the_api_and_the_console_refuse_it(user, root, client):
    api, task = (
        bearing(Token(user=user).issue()),
        {"name": "t", "kind": "agent", "input": {"prompt": "Hi."}, "cron": SEVEN},
    )
    for response in (
        api.post(V1 + "tasks/", task),
        api.get(V1 + "schedules/preview/", {"cron": SEVEN}),
    ):
        assert (response.status_code, "reads two ways" in response.text) == (400, True)
    client.force_login(root)
    words = client.get("/admin/jobs/task/preview/", {"cron": SEVEN}).text
    assert ("At 07:00" in words, "Next:" in words) == (True, False)


def test_a_stored_task_can_be_edited_and_have_its_schedule_back(user, stored):
    due = stored.next_run_at
    for change in ({"cron": SEVEN, "retries": 1}, {"cron": "@daily"}, {"cron": SEVEN}):
        assert bearing(Token(user=user).issue()).patch(V1 + "tasks/old/", change).status_code == 200
    assert (Task.objects.get().next_run_at, due.day) == (due, 7)


def test_a_stored_task_can_be_exported_and_applied_here_or_elsewhere(stored, tmp_path):
    def apply(text):
        (tmp_path / "crew.yaml").write_text(text)
        call_command("apply", tmp_path / "crew.yaml", stdout=(out := io.StringIO()))
        return out.getvalue()

    call_command("export", stdout=(exported := io.StringIO()))
    for text in (exported.getvalue(), exported.getvalue().replace("00-59", "*")):
        assert "0 new, 0 changed" in apply(text)
    assert Task.objects.get().cron == SEVEN
    stored.delete()
    assert "1 new" in apply(exported.getvalue())
    assert ticks(Task.objects.get().cron) == ticks(SEVEN)
