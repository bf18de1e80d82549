"""A map's form takes a prompt and a file, and its page says truly what failed and what Retry will run."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from jobs.conf import conf
from jobs.files import uploads
from jobs.files.workspace import Workspace
from jobs.models import Run, Task
from jobs.starting import run_now
from project.console.forms.map import MapLayout
from project.console.pages import maps
from tests.console.pages import page, task_form
from tests.harness.by_hand import FAILURE, finish, latest

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def home(tmp_path):
    conf.home = tmp_path


def map_form(user, **boxes):
    typed = {f"input:map:{name}": text for name, text in boxes.items()}
    return task_form(user, kind="map", rows=SimpleUploadedFile("ports.csv", b"port\nCork\n"), **typed)


@pytest.mark.parametrize("trusted", [{}, {"trusted": "on"}])
def test_a_prompt_and_a_file_make_a_map(staff, user, trusted):
    assert staff.post(page(Task, "add"), map_form(user, prompt="Rate it: a=b") | trusted).status_code == 302
    task = Task.objects.get()
    assert task.input == {"kind": "agent", "file": "ports.csv", "input": {"prompt": "Rate it: a=b"}}
    assert task.keep_workspace
    assert Workspace(task.pk).read("ports.csv") == b"port\nCork\n"
    assert bool(uploads.untrusted(Workspace(task.pk), ["ports.csv"])) != bool(trusted)


def test_an_upload_takes_the_place_of_the_file_of_a_saved_map(staff, user):
    input = {"kind": "agent", "file": "old.csv", "input": {"prompt": "Rate it"}}
    task = Task.objects.create(owner=user, name="t", kind="map", input=input)
    staff.post(page(Task, "change", task.pk), map_form(user, prompt="Rate it", kind="agent", file="old.csv"))
    task.refresh_from_db()
    assert (task.input, task.keep_workspace) == (input | {"file": "ports.csv"}, True)


def test_plain_text_in_a_box_for_structure_is_named_and_the_file_is_asked_for_again(staff, user):
    shown = staff.post(page(Task, "add"), map_form(user, input="Rate it", inputs="Cork")).text
    assert "Other input: Write it as NAME=value, one a line." in shown
    assert "Inputs: Write it as JSON." in shown
    assert "ports.csv was not stored. Choose it again." in shown
    assert not Task.objects.exists()


@pytest.mark.parametrize(
    "stored",
    [
        {"kind": "agent", "file": "a.csv", "input": {"prompt": "Go", "agent": "x", "limits": {"steps": 2}}},
        {"kind": "agent", "inputs": [{"prompt": "Go"}]},
        {"kind": "shell", "file": "a.csv", "input": {"command": "ls"}},
    ],
)
def test_a_stored_input_comes_back_from_its_boxes(stored):
    layout = MapLayout.of(stored, [])
    texts = {slot.name: slot.show(slot.value_in(layout.stored)) for slot in layout.slots}
    assert layout.read(texts) == stored
    assert layout.read(texts | {"at_once": "2"}) == stored | {"at_once": 2}


@pytest.fixture
def mapped(user, work):
    """A map of four ports, of which only the first succeeded."""
    input = {"kind": "errand", "file": "rows.csv"}
    task = Task.objects.create(owner=user, name="t", kind="map", input=input, keep_workspace=True)
    Workspace(task.pk).write("rows.csv", b"port\nOban\nCork\nHull\nBrest")
    run = work(run_now(task))
    for child in run.children.all():
        finish(child, **({"error": FAILURE} if child.context["item"]["index"] else {"result": {}}))
    return work(latest(run))


def test_every_failure_is_reached_and_counted_from_one(staff, mapped, monkeypatch):
    monkeypatch.setattr(maps, "BESIDE_THE_RUN", 1)
    monkeypatch.setattr(maps, "ON_THEIR_OWN_PAGE", 1)
    addresses, rows = [page(Run, "change", mapped.pk)], []
    while addresses:
        shown = staff.get(addresses[0]).text
        rows += re.findall(r">(Row \d: \w+)<", shown)
        addresses = re.findall(r'href="([^"]+)">Show the next failures', shown)
    assert rows == ["Row 2: Cork", "Row 3: Hull", "Row 4: Brest"]
    assert "The first was row 2:" in mapped.error["message"]


@pytest.mark.parametrize(
    ("change", "label", "started"),
    [
        ({}, "Retry 3 of 4 rows", 3),
        ({"at_once": 9}, "Retry 3 of 4 rows with the task as it is now", 3),
        ({"input": {"then": "fail"}}, "Run every row again with the task as it is now", 4),
    ],
)
def test_a_retry_button_says_what_it_will_run(staff, mapped, work, change, label, started):
    Task.objects.update(input=mapped.input | change)
    assert f">{label}</button>" in staff.get(page(Run, "change", mapped.pk)).text
    staff.post(page(Run, "again", mapped.pk), {"current": "yes"} if change else {})
    assert work(mapped.effects.get()).children.count() == started
