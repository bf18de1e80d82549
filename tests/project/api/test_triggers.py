import pytest

from jobs.files.lookup import workspace_of
from jobs.models import Run, Task, Trigger
from jobs.starting import run_now
from tests.harness.by_hand import finish
from tests.harness.client import V1
from tests.harness.model import say


@pytest.fixture
def chain(plain, scripted):
    def chain(*triggers):
        plain.post(
            V1 + "tasks/", {"name": "b", "kind": "agent", "input": {"prompt": scripted.script(say("Ok."))}}
        )
        wires = [{"on": "success", "task": "b"} | each for each in triggers]
        return plain.post(V1 + "tasks/", {"name": "a", "kind": "errand", "triggers": wires})

    return chain


@pytest.mark.parametrize(
    ("silent", "outcome", "fired"),
    [(False, {}, True), (True, {}, False), (False, {"error": {"code": "x", "message": "No."}}, False)],
)
def test_news_is_a_success_that_is_not_silent(chain, silent, outcome, fired):
    chain({"on": "news"})
    (run := run_now(Task.objects.get(name="a"))).update(silent=silent)
    finish(run, **outcome)
    assert Run.objects.filter(task__name="b").exists() == fired


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("named", "copied"),
    [
        (
            ["out/a.csv", "charts/", "latest"],
            {"out/a.csv": b"out/a.csv", "charts/c": b"charts/c", "latest": b"big"},
        ),
        (["gone.csv"], None),
        (["outside"], None),
    ],
)
def test_only_the_named_files_are_passed_on(chain, work, named, copied):
    chain({"files": named})
    source = workspace_of(run := run_now(Task.objects.get(name="a")))
    for path in ("out/a.csv", "out/b.csv", "charts/c", "big"):
        source.write(path, path.encode())
    (source.root / "latest").symlink_to("big")
    (source.root / "outside").symlink_to("../other")
    files = workspace_of(downstream := work(finish(run).effects.get()))
    assert {each.path: files.read(each.path) for each in files.files()} == (copied or {})
    assert downstream.status == "succeeded" if copied else named[0] in downstream.error["message"]


@pytest.mark.parametrize("files", [["../a"], ["/etc/a"], ["."], [""], [["a"]], "a.csv", ["a"] * 101])
def test_what_is_no_list_of_paths_is_refused(chain, files):
    assert (chain({"files": files}).status_code, Trigger.objects.count()) == (400, 0)


def test_a_revision_brings_back_the_paths(chain, plain):
    made = chain({"on": "news", "files": ["a.csv"]}).json()["triggers"]
    assert made == [{"on": "news", "task": "b", "files": ["a.csv"]}]
    plain.patch(V1 + "tasks/a/", {"triggers": [{"on": "news", "task": "b", "files": True}]})
    assert Trigger.objects.get().passes is True
    plain.post(V1 + "tasks/a/revisions/1/restore/")
    assert plain.get(V1 + "tasks/a/").json()["triggers"] == made
