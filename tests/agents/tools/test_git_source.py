"""Tasks that watch a branch, against `git http-backend`."""

import shutil

import pytest

from agents.services.git import source
from jobs.conf import conf
from jobs.models import Service
from tests.harness.forge import TOKEN, Forge


@pytest.fixture
def forge(tmp_path, transactional_db):
    with Forge(tmp_path / "forge") as forge:
        forge.commit({"tax.py": "RATE = 0.16\n"})
        service = Service(
            name="shop", kind="git", base_url=forge.address, everyone=True, secrets={"token": TOKEN}
        )
        service.save()
        forge.mirror = conf.home / "mirrors" / str(service.pk)
        yield forge
        shutil.rmtree(forge.mirror, ignore_errors=True)


def commit(forge, message, *parents, branch="main"):
    id = forge.git("commit-tree", "main^{tree}", "-m", message, *(f"-p{each}" for each in parents))
    forge.git("update-ref", f"refs/heads/{branch}", id)
    return id


def test_new_commits_come_once_and_in_order(watch, forge):
    task = watch(service="shop")
    assert task.news("changed") == [["tax.py"]]
    id = forge.commit({"tax.py": "RATE = 0.19\n", "ü b.txt": "x"}, "Raise the rate\n\nThe law has changed.")
    forge.commit({}, "", "--allow-empty", "--allow-empty-message")
    forge.commit({"c": "c"}, "Third")
    first, empty, third = task.news()
    assert first | {"date": ""} == {
        "title": f"{id[:12]} Raise the rate",
        "commit": id,
        "branch": "main",
        "author": "Kim <kim@quay.example>",
        "date": "",
        "message": "Raise the rate\n\nThe law has changed.",
        "changed": ["tax.py", "ü b.txt"],
    }
    assert [(each["message"], each["changed"]) for each in (empty, third)] == [("", []), ("Third", ["c"])]


def test_another_branch_is_news_only_once_it_is_merged(watch, forge):
    task = watch(service="shop", first="skip")
    assert task.news() == []
    side = commit(forge, "Side", "main", branch="side")
    assert task.news() == []
    commit(forge, "Merge", "main", side)
    assert [(each["message"], each.get("merges")) for each in task.news()] == [
        ("Side", None),
        ("Merge", [side]),
    ]


@pytest.mark.parametrize("keeps_mirror", [True, False])
def test_a_force_push_gives_only_what_the_branch_did_not_have(watch, forge, monkeypatch, keeps_mirror):
    monkeypatch.setattr(source, "FIRST_ITEMS", 1)
    base = commit(forge, "Base", "main")
    commit(forge, "Draft", base)
    task = watch(service="shop")
    assert task.news("message") == ["Draft"]
    commit(forge, "Amended", base)
    if not keeps_mirror:
        shutil.rmtree(forge.mirror)
    assert [(each["message"], each["force_pushed"]) for each in task.news()] == [("Amended", True)]
    forge.git("update-ref", "refs/heads/main", base)
    assert task.news() == []


def test_a_long_push_is_taken_up_by_the_next_check(watch, forge, monkeypatch):
    monkeypatch.setattr(source, "MOST_COMMITS", 2)
    task = watch(service="shop", first="skip")
    assert task.news() == []
    for name in "ABC":
        commit(forge, name, "main")
    assert [task.news("message") for _ in range(3)] == [["A", "B"], ["C"], []]


def test_a_deleted_branch_fails_the_task(watch, forge):
    commit(forge, "Side", "main", branch="side")
    task = watch(service="shop", branch="side")
    assert task.news("message") == ["Begin", "Side"]
    forge.git("branch", "-D", "side")
    assert task.failure() == "shop has no branch side."
