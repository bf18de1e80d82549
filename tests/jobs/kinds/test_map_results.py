"""A map's results are its own, however it ended and whatever has run in its workspace since."""

import csv
import io
import json
from itertools import count

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from rest_framework.test import APIClient

from agents.conversations.retries import retry
from agents.conversations.turns import send_out
from jobs.conf import conf
from jobs.files.lookup import workspace_of
from jobs.files.workspace import Workspace
from jobs.kinds.maps import publishing, rows
from jobs.models import Map, MapItem, Run, Secret, ServiceAccount, Task, Trigger
from jobs.outcomes import Refused
from jobs.processes.environment import given_to
from jobs.runs import exposure, lifecycle
from jobs.starting import run_now
from project.models import Token
from project.upkeep import erasure
from tests.harness.by_hand import FAILURE, chat_of, claim, end_wait, finish, latest
from tests.harness.protocols import McpClient, programs_token
from tests.project.bearing import bearing


@pytest.fixture(autouse=True)
def home(tmp_path):
    conf.home = tmp_path


@pytest.fixture
def rest(user):
    return bearing(Token(user=user).issue())


@pytest.fixture
def task(user):
    input = {"kind": "errand", "file": "rows.csv", "at_once": 1}
    return Task.objects.create(owner=user, name="t", kind="map", input=input, keep_workspace=True)


@pytest.fixture
def mapped(task, work):
    """Runs the task over these ports. Cork fails, and Hull is left under way."""

    def mapped(*ports):
        Workspace(task.pk).write("rows.csv", "\n".join(["port", *ports]).encode())
        run = work(run_now(task))
        while child := run.children.live().first():
            if (port := child.context["row"]["port"]) == "Hull":
                return run
            finish(child, **({"error": FAILURE} if port == "Cork" else {"result": {"text": port.upper()}}))
        return run if run.ended else work(latest(run))

    return mapped


def outcomes(content):
    table = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    return [f"{row['row.port']} {row.get('result.text') or row['status']}" for row in table]


def download(client, path):
    response = client.get(path)
    assert response.status_code == 200, response.content
    return b"".join(response)


def own(rest, run):
    return outcomes(download(rest, f"/api/v1/runs/{run.pk}/files/results.csv"))


def kept(task):
    return outcomes(Workspace(task.pk).read("results.csv"))


def child_of(run, index):
    return Run.objects.get(pk=MapItem.objects.get(map=run.pk, index=index).child)


pytestmark = pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")


def test_each_run_keeps_its_results_and_the_workspace_has_the_latest(mapped, task, rest, client, user):
    first, failed, aborted = mapped("Brest"), mapped("Oban", "Cork"), mapped("Bari", "Hull", "Split")
    assert rest.get(f"/api/v1/runs/{aborted.pk}/files/results.csv").status_code == 404
    lifecycle.abort(aborted, "Enough.")
    assert own(rest, first) == ["Brest BREST"]
    assert own(rest, failed) == ["Oban OBAN", "Cork failed"]
    assert own(rest, aborted) == kept(task) == ["Bari BARI", "Hull aborted", "Split skipped"]

    lines = download(rest, f"/api/v1/runs/{first.pk}/files/./results.jsonl")
    assert json.loads(lines)["result"] == {"text": "BREST"}
    signed = rest.post("/api/v1/signed-urls/", {"path": f"runs/{first.pk}/files/results.csv"}).json()["url"]
    assert outcomes(download(APIClient(), signed)) == ["Brest BREST"]
    user.is_staff = True
    user.save()
    client.force_login(user)
    link = reverse("nightcrew:jobs_run_file", args=[first.pk, "results.csv"])
    assert link in client.get(reverse("nightcrew:jobs_run_change", args=[first.pk])).text
    assert outcomes(download(client, link)) == ["Brest BREST"]


def test_the_listing_has_its_own_sizes_on_every_page(mapped, task, rest):
    run, _ = mapped("Brest"), mapped("Oban", "Bari")
    Workspace(task.pk).write("a.txt", b"a")
    listed, address = [], f"/api/v1/runs/{run.pk}/files/?limit=1"
    while address:
        page = rest.get(address).json()
        listed, address = listed + page["results"], page["next"]
    assert [each["path"] for each in listed] == ["a.txt", "results.csv", "results.jsonl", "rows.csv"]
    assert listed[1]["size"] == len(download(rest, f"/api/v1/runs/{run.pk}/files/results.csv"))


def test_an_old_runs_route_cannot_change_the_latest_results(mapped, task, rest):
    path = f"/api/v1/runs/{mapped('Brest').pk}/files/results.csv"
    mapped("Oban")
    assert (rest.delete(path).status_code, rest.put(path, {}).status_code) == (409, 409)
    assert kept(task) == ["Oban OBAN"]


def test_a_map_that_an_earlier_release_stored_has_its_own_too(mapped, rest):
    old, _ = mapped("Brest"), mapped("Oban")
    Map.objects.update(version=None)  # and so no files
    assert own(rest, old) == ["Brest BREST"]


def test_results_are_deleted_with_their_run(mapped, user):
    run = mapped("Brest")
    assert list(conf.home.glob("results/*/*/results.csv"))
    erasure.erase_run(run, user)
    assert not list(conf.home.glob("results/*"))


def test_results_that_do_not_fit_the_workspace_are_still_the_runs(mapped, task, rest):
    mapped("Brest")
    conf.workspace_bytes = 30_000
    run = mapped("x" * 20_000)
    assert (run.error["code"], len(own(rest, run))) == ("limit", 1)
    assert [each.path for each in Workspace(task.pk).files()] == ["rows.csv"]


def test_a_trigger_passes_on_the_results_of_the_run_that_fired_it(mapped, task, user, work):
    after = Task.objects.create(owner=user, name="after", kind="errand", input={}, overlap="allow")
    Trigger.objects.create(upstream=task, task=after, on="always", files=True)
    first, unread = mapped("Brest"), mapped("too,many\n1,2,3\n4,5", '"open')
    mapped("Oban")
    assert outcomes(workspace_of(work(first.effects.get())).read("results.csv")) == ["Brest BREST"]
    assert [each.path for each in workspace_of(work(unread.effects.get())).files()] == ["rows.csv"]


def test_a_steer_names_results_that_the_next_map_of_the_chat_leaves_alone(user, work):
    chat, runs = chat_of(user), []
    for port in ("Brest", "Oban"):
        chat.files.write("rows.csv", f"port\n{port}".encode())
        run = work(send_out("map", {"kind": "errand", "file": "rows.csv"}, steers=chat, principal=user))
        finish(run.children.get(), result={"text": "done"})
        runs.append(work(latest(run)))
    path = f"maps/{str(runs[0].pk)[:8]}/results.csv"
    assert path in runs[0].steer.text
    assert (outcomes(chat.files.read(path)), outcomes(chat.files.read("results.csv"))) == (
        ["Brest done"],
        ["Oban done"],
    )


def test_mcp_reads_an_earlier_runs_results(stack, api):
    task, runs = api.task("map", {"kind": "errand", "file": "rows.csv"}, keep_workspace=True), []
    for port in ("Brest", "Oban"):
        api.send("PUT", f"tasks/{task}/files/rows.csv", content=f"port\n{port}".encode())
        runs.append(api.run_now(task)["id"])
    text = McpClient(stack.url, programs_token(api)).call("read_file", id=runs[0], path="results.csv")["text"]
    assert ("Brest" in text, "Oban" in text) == (True, False)


def test_the_results_of_an_aborted_map_are_as_exposed_as_its_children(mapped, task):
    run = mapped("Hull")
    exposure.expose(exposure.new_mark("a page"), (child := claim(run.children.get())).pk)
    lifecycle.abort(run, "Enough.")
    assert kept(task) == ["Hull started"]
    finish(child)
    assert (kept(task), exposure.mark_of(task.pk)["by"]) == (["Hull aborted"], "a page")


def test_a_late_child_does_not_bring_back_a_deleted_tasks_workspace(mapped, task, rest):
    run, folder = mapped("Hull"), Workspace(task.pk).root
    child = claim(run.children.get())
    task.delete()
    finish(child)
    assert (own(rest, run), folder.exists()) == (["Hull aborted"], False)


def test_a_large_maps_results_are_written_after_its_abort_by_a_run(mapped, task, work, monkeypatch):
    monkeypatch.setattr(publishing, "MOST_IN_AN_ENDING", 1)
    lifecycle.abort(run := mapped("Bari", "Hull"), "Enough.")
    assert work(run.effects.get()).status == "succeeded"
    assert kept(task) == ["Bari BARI", "Hull aborted"]


def test_a_retried_row_reaches_the_results_through_any_number_of_tries(mapped, task, rest, user):
    task.secrets.add(Secret.objects.create(owner=user, name="KEY", value="hush"))
    run = mapped("Oban", "Cork")
    second = retry(first := child_of(run, 1), user)
    with pytest.raises(Refused, match="Its row 2 is being tried again already"):
        retry(first, user)
    third = retry(finish(second, error=FAILURE), user)
    assert (given_to(third).variables["KEY"], third.charged_to) == ("hush", task)
    finish(third, result={"text": "mended"})
    assert own(rest, run) == kept(task) == ["Oban OBAN", "Cork mended"]
    assert (Map.objects.get().progress, child_of(run, 1)) == ("2 of 2 done", third)
    assert len(list(conf.home.glob("results/*/*"))) == 1


def test_a_retried_row_of_an_old_map_leaves_the_latest_results_alone(mapped, task, rest, user):
    old, _ = mapped("Cork"), mapped("Oban")
    finish(retry(child_of(old, 0), user), result={"text": "mended"})
    assert (own(rest, old), kept(task)) == (["Cork mended"], ["Oban OBAN"])


def test_only_a_success_replaces_a_success(mapped, rest, user):
    run = mapped("Oban")
    finish(retry(child_of(run, 0), user), error=FAILURE)
    assert own(rest, run) == ["Oban OBAN"]
    finish(retry(child_of(run, 0), user), result={"text": "better"})
    assert (own(rest, run), Map.objects.get().progress) == (["Oban better"], "1 of 1 done")


def test_a_live_map_waits_for_a_retried_row(mapped, user, work):
    run = mapped("Cork", "Hull")
    again = retry(child_of(run, 0), user)
    finish(child_of(run, 1))
    assert (latest(run).status, again.parent) == ("waiting", run)
    finish(again)
    assert work(latest(run)).result == {"succeeded": 2, "failed": 0}


def test_a_retry_of_the_map_does_not_repeat_a_row_that_is_being_retried(mapped, user, work):
    run = mapped("Cork")
    row, again = retry(child_of(run, 0), user), work(retry(run, user))
    finish(row)
    end_wait(again)
    assert (work(latest(again)).result, again.children.count()) == ({"succeeded": 1, "failed": 0}, 0)


def test_only_the_tasks_owner_can_retry_a_row_with_its_secrets(user, work, django_user_model):
    colleague, robot = (django_user_model.objects.create_user(name) for name in ("colleague", "robot"))
    (account := ServiceAccount.objects.create(user=robot)).members.add(user, colleague)
    input = {"kind": "errand", "inputs": [{}]}
    run = work(run_now(Task.objects.create(owner=user, run_as=account, name="t", kind="map", input=input)))
    with pytest.raises(PermissionDenied, match="Only plain can start"):
        retry(finish(run.children.get(), error=FAILURE), colleague)


def test_items_are_filtered_by_their_own_status_and_not_their_runs(mapped, rest):
    run = mapped("Oban", "Cork", "Hull", "Split")
    for index, status in zip(count(), ["succeeded", "failed", "started", "pending"]):
        found = rest.get(f"/api/v1/runs/{run.pk}/items/?status={status}").json()["results"]
        assert [each["index"] for each in found] == [index]
    assert "Choose from: pending" in rest.get(f"/api/v1/runs/{run.pk}/items/?status=queued").json()["detail"]


@pytest.mark.parametrize(("last", "problem"), [("Bari\nSplit", "601 rows at most"), ('"Bari', "A quote")])
def test_a_refused_file_stores_no_item(mapped, monkeypatch, database_thread, last, problem):
    monkeypatch.setattr(rows, "MAX_ROWS", 601)
    queries = database_thread.submit(CaptureQueriesContext(connection).__enter__).result()
    run = mapped(*["Oban"] * 600, last)
    sent = database_thread.submit(lambda: [each["sql"] for each in queries]).result()
    database_thread.submit(queries.__exit__, None, None, None).result()
    assert problem in run.error["message"]
    assert {'INSERT INTO "jobs_map" ' in each for each in sent if 'INSERT INTO "jobs_map' in each} == {True}


@pytest.mark.parametrize(("name", "heading"), [("a.csv", "n\n"), ("a.jsonl", "")])
def test_empty_rows_do_not_count_towards_the_limit(monkeypatch, name, heading):
    monkeypatch.setattr(rows, "MAX_ROWS", 2)
    (workspace := Workspace(Run().pk)).write(name, f"{heading}1\n\n \n2\n\n".encode())
    assert len(list(rows.rows_of(workspace, name))) == 2


def test_a_map_that_is_aborted_while_it_stores_its_items_leaves_none(task):
    state = Map.objects.create(run=run_now(task), kind="errand", input={}, at_once=1, workspace=task.pk)
    state.items.create(index=0)
    lifecycle.abort(state.run, "Enough.")
    assert not MapItem.objects.exists()
