from datetime import timedelta
from uuid import uuid4

import pytest
from django.db.models.signals import post_init
from django.utils import timezone

from agents.models import Question
from jobs.models import Map, Run
from jobs.runs import exposure, tree
from project.protocols.mcp import runs as mcp
from tests.harness.by_hand import chat_of


@pytest.fixture
def make(user):
    def make(parent=None, kind="errand", is_live=False):
        state = {} if is_live else {"status": "succeeded", "finished_at": timezone.now()}
        guard = parent.guard if parent else uuid4()
        run = Run.objects.create(kind=kind, input={}, principal=user, parent=parent, guard=guard, **state)
        if kind == "map":
            Map.objects.create(run=run, kind="errand", input={}, at_once=1, workspace=uuid4())
        return run

    return make


def ids(runs):
    return [each.pk for each in runs]


def test_descendants_come_a_level_at_a_time_and_once_each(make, monkeypatch):
    monkeypatch.setattr(tree, "IDS_A_QUERY", 1)
    root, rows = make(), Run.objects.order_by("created_at")
    first, mapped = make(root), make(root, "map")
    grandchild, item = make(first), make(mapped)
    make(make())
    assert tree.descendants([root.pk], rows) == [first, mapped, grandchild, item]
    assert tree.descendants([root.pk], rows, most=3) == [first, mapped, grandchild]
    assert tree.descendants([root.pk, first.pk], rows, into_maps=False) == [first, mapped, grandchild]
    assert set(tree.tree_of(rows.filter(pk=root.pk))) == {root, first, mapped, grandchild, item}


def test_live_descendants_are_found_below_ended_runs_and_not_beside_them(make):
    root = make(is_live=True)
    branch, beside = make(root, is_live=True), make(root, is_live=True)
    deep = make(make(branch), is_live=True)
    assert tree.live_descendants(branch) == [deep.pk]
    assert tree.live_descendants(root) == ids([branch, beside, deep])


def test_a_run_is_shown_with_the_questions_and_marks_of_its_tree_alone(make, user):
    root = make()
    mapped, beside = make(root, "map"), make(root)
    item, tomorrow = make(mapped), timezone.now() + timedelta(days=1)
    for run in item, beside:
        Question.objects.create(conversation=chat_of(user), run=run, kind="proposal", expires_at=tomorrow)
    assert [[each.run for each in mcp._questions(run)] for run in (mapped, root)] == [[item], [item, beside]]

    def warned():
        return [bool(mcp._warning(run.pk)) for run in (root, mapped, beside)]

    assert warned() == [False, False, False]
    exposure.expose(mark := exposure.new_mark("a page"), (live := make(mapped, is_live=True)).pk)
    assert warned() == [True, True, False]
    live.update(status="succeeded", finished_at=timezone.now())
    Map.objects.update(results_mark=mark)
    assert warned() == [True, True, False]


def test_a_maps_ended_children_are_not_loaded_to_show_it(make):
    root, loaded = make(), set()
    mapped = make(root, "map")
    make(mapped)

    def note(instance, **_):
        loaded.add(instance.pk)

    post_init.connect(note, Run)
    try:
        assert (mcp._warning(root.pk), mcp._questions(root)) == (None, [])
    finally:
        post_init.disconnect(note, Run)
    assert loaded == {root.pk, mapped.pk}


@pytest.mark.parametrize(
    "runs", [Run.objects.filter(guard=uuid4()), Run.objects.filter(parent=uuid4())], ids=["guard", "parent"]
)
def test_what_followers_ask_each_second_scans_no_table_on_sqlite(db, runs):
    assert "SCAN jobs_run" not in runs.unsettled().explain()
