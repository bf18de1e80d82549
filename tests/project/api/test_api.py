import pytest

from jobs.models import Run
from tests.harness.by_hand import finish, queue
from tests.harness.client import V1


def pages(client, path):
    path = V1 + path
    while path:
        page = client.get(path).json()
        assert list(page) == ["results", "next"]
        yield page["results"]
        path = page["next"]


def test_lists_page_through_everything_newest_first(plain, user):
    runs = [str(queue(user).pk) for _ in range(5)]
    assert [run["id"] for page in pages(plain, "runs/?limit=2") for run in page] == runs[::-1]


def test_a_conversations_runs_page_the_same_way(plain):
    body = {"kind": "errand", "input": {}, "conversation": plain.post(V1 + "conversations/").json()["id"]}
    runs = [plain.post(V1 + "runs/", body).json()["id"] for _ in range(5)]
    found = pages(plain, f"runs/?limit=2&conversation={body['conversation']}")
    assert [run["id"] for page in found for run in page] == runs[::-1]


@pytest.mark.parametrize(("order", "step"), [("oldest", 1), ("newest", -1)])
def test_events_come_in_either_order(plain, user, order, step):
    found = pages(plain, f"runs/{finish(queue(user)).pk}/events/?limit=2&order={order}")
    assert [event["data"]["status"] for page in found for event in page] == [
        "queued",
        "running",
        "succeeded",
    ][::step]


def test_an_idempotency_key_gives_one_run_to_each_user_and_suits_one_request(plain, operator):
    def post(client, then="succeed"):
        return client.post(
            V1 + "runs/", {"kind": "errand", "input": {"then": then}}, HTTP_IDEMPOTENCY_KEY="k"
        )

    first, again, others = post(plain), post(plain), post(operator)
    assert (again.status_code, again.json()) == (202, first.json())
    assert others.json()["id"] != first.json()["id"]
    assert (post(plain, "fail").status_code, Run.objects.count()) == (422, 2)


def test_every_route_that_starts_work_takes_an_idempotency_key(plain, user):
    chat = plain.post(V1 + "conversations/").json()["id"]
    plain.post(V1 + "tasks/", {"name": "t", "kind": "errand"})
    routes = {
        f"conversations/{chat}/messages/": {"text": "Hello."},
        "tasks/t/run/": {},
        f"runs/{finish(queue(user)).pk}/retry/": {},
    }
    for path, body in routes.items():
        first, again = (plain.post(V1 + path, body, HTTP_IDEMPOTENCY_KEY=path) for _ in range(2))
        assert (first.status_code, first.json()) == (202, again.json())


def test_what_was_read_can_be_sent_back(operator):
    for path, body in {"tasks/": {"kind": "errand"}, "agents/": {}, "connections/": {}}.items():
        thing = operator.post(V1 + path, {"name": "v1.2", **body}).json()
        assert operator.patch(f"{V1}{path}v1.2/", thing).json() == thing


def test_a_tasks_next_run_follows_its_schedule(plain):
    task = plain.post(V1 + "tasks/", {"name": "t", "kind": "errand", "cron": "30 7 * * *"}).json()
    assert task["next_run_at"].endswith("T07:30:00Z")
    assert (
        plain.patch(V1 + "tasks/t/", {"timezone": "Asia/Tokyo"}).json()["next_run_at"].endswith("T22:30:00Z")
    )
    assert plain.patch(V1 + "tasks/t/", {"cron": None}).json()["next_run_at"] is None


def test_a_preview_gives_times_in_the_zone(plain):
    query = {"cron": "30 2 * * *", "timezone": "Europe/Berlin", "after": "2027-03-27T00:00:00Z", "count": 2}
    assert plain.get(V1 + "schedules/preview/", query).json() == {
        "description": "At 02:30, every day (Europe/Berlin)",
        "times": ["2027-03-27T02:30:00+01:00", "2027-03-28T03:00:00+02:00"],
    }


@pytest.mark.django_db(transaction=True)
def test_a_conversation_and_its_agent_cannot_be_deleted_until_their_runs_have_ended(plain):
    plain.post(V1 + "agents/", {"name": "a"})
    chat = plain.post(V1 + "conversations/", {"agent": "a"}).json()["id"]
    job = plain.post(V1 + "runs/", {"kind": "errand", "input": {}, "conversation": chat}).json()["id"]
    for path in (f"conversations/{chat}/", "agents/a/"):
        refusal = plain.delete(V1 + path)
        assert (refusal.status_code, job in refusal.json()["detail"]) == (409, True)
    while run := Run.objects.live().first():
        finish(run)
    assert plain.delete(V1 + "agents/a/").status_code == 204
    assert plain.post(f"{V1}conversations/{chat}/messages/", {"text": "Hello?"}).status_code == 409
    assert plain.patch(f"{V1}conversations/{chat}/", {"agent": "default"}).json()["agent"] == "default"
    assert plain.delete(f"{V1}conversations/{chat}/").status_code == 204
    assert plain.get(f"{V1}runs/{job}/").json()["conversation"] is None


@pytest.mark.parametrize("path", ["tasks/", "runs/"])
@pytest.mark.django_db(transaction=True)
def test_an_agent_that_work_names_keeps_its_name(plain, path):
    plain.post(V1 + "agents/", {"name": "a"})
    work = {"kind": "agent", "input": {"agent": "a", "prompt": "p"}}
    plain.post(V1 + path, work | {"name": "t"} if path == "tasks/" else work)
    assert plain.delete(V1 + "agents/a/").status_code == 409
    assert plain.patch(V1 + "agents/a/", {"name": "b"}).status_code == 409


@pytest.mark.django_db(transaction=True)
def test_the_default_agent_and_a_connection_in_use_stay(operator):
    operator.post(V1 + "connections/", {"name": "c"})
    assert operator.post(V1 + "agents/", {"name": "a", "model": "c/vendor/m"}).json()["model"] == "c/vendor/m"
    assert [operator.delete(V1 + path).status_code for path in ("agents/default/", "connections/c/")] == [
        409,
        409,
    ]
