import asyncio
import json
import time
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from agents.models import TaskOrigin
from jobs.conf import conf
from jobs.kinds.notices import notice
from jobs.models import Beat, Destination, Run, Task, Watch
from jobs.starting import run_now
from jobs.tasks import ceilings, monitor, periodic
from jobs.tasks.ticks import fire_due
from project.api.support.morning import Morning
from project.models import Channel, Chat, Pairing, Token
from project.upkeep.release import hold, release
from tests.harness.by_hand import FAILURE, chat_of, finish
from tests.harness.site import Site
from tests.harness.waiting import free_port
from tests.project.bearing import bearing
from tests.project.cli.terminal import Said, mark_alive

HOUR = timedelta(hours=1)
OVERDUE, RECOVERED = "task.overdue", "task.recovered"


class Worker:
    """A worker's monitor, on a clock of its own."""

    def __init__(self):
        self.now = time.time()
        self.monitor = monitor.Monitor(lambda: self.now)

    def watch(self, seconds=80):
        for _ in range(seconds // 10):
            self.now += 10
            look = self.monitor.look()
            with pytest.raises(StopIteration):
                look.send(None)


@pytest.fixture
def worker(db, monkeypatch):
    async def query(function, *args):
        return function(*args)

    monkeypatch.setattr(monitor, "query", query)
    return Worker()


@pytest.fixture
def make(root):
    def make(name="t", urls=("https://example.com/a",), **options):
        task = Task.objects.create(owner=root, name=name, kind="errand", **options)
        for url in urls:
            Destination.objects.create(task=task, url=url, on="error")
        return task

    return make


def client_of(user):
    return bearing(Token(user=user).issue())


def let_pass(time):
    moments = ("quiet_since", "alert_at", "next_run_at", "last_run_at")
    Task.objects.update(**{name: F(name) - time for name in moments})


def edit(**changes):
    task = Task.objects.get()
    vars(task).update(changes)
    task.save()


def deliveries():
    return Run.objects.filter(kind="webhook", input__type__startswith="task.").order_by("created_at")


def told():
    return [run.input["type"] for run in deliveries()]


def titles():
    return [notice(run.input["type"], run.cause.task, run.cause, None).title for run in deliveries()]


def said():
    return [run.cause.error["message"] for run in deliveries()]


def test_every_destination_is_told_once_and_again_on_recovery(make, worker):
    task = make(alert_after=3000, urls=["https://example.com/a", "https://example.com/b"])
    worker.watch()
    assert told() == []
    let_pass(HOUR)
    worker.watch()
    Worker().watch()
    assert told() == [OVERDUE] * 2
    assert said()[0].startswith("The task t is overdue. No run has succeeded for at least 1 hour.")
    for _ in range(2):
        finish(run_now(task))
    worker.watch()
    assert (told()[2:], Task.objects.get().overdue) == ([RECOVERED] * 2, None)
    let_pass(HOUR)
    worker.watch()
    assert told()[4:] == [OVERDUE] * 2
    assert titles()[:4:2] == ["t is overdue", "t has recovered"]


@pytest.mark.parametrize(
    ("fields", "error", "expected"),
    [
        ({}, None, []),
        ({"silent": True}, None, []),
        ({"dry_run": True}, None, [OVERDUE]),
        ({}, FAILURE, [OVERDUE]),
        ({}, {"code": "precheck", "message": "No news."}, [OVERDUE]),
    ],
)
def test_only_a_real_success_starts_the_count_again(make, worker, fields, error, expected):
    task = make(alert_after=5000)
    let_pass(HOUR)
    (run := run_now(task)).update(**fields)
    finish(run, error=error)
    let_pass(HOUR)
    worker.watch()
    assert told() == expected


@pytest.mark.parametrize(("switch", "off"), [("paused", True), ("enabled", False)])
def test_the_time_for_which_a_person_switched_it_off_is_not_counted(make, worker, switch, off):
    task = make(alert_after=60)
    edit(**{switch: off})
    finish(run_now(task))
    edit(alert_after=61)
    let_pass(HOUR)
    worker.watch()
    edit(**{switch: not off})
    worker.watch()
    assert told() == []
    let_pass(HOUR)
    worker.watch()
    assert told() == [OVERDUE]


def test_a_task_that_paused_itself_is_overdue_until_it_succeeds(make, worker):
    task = make(alert_after=60, pause_after=1)
    finish(run_now(task), error=FAILURE)
    let_pass(HOUR)
    worker.watch()
    edit(paused=False)
    finish(run_now(task))
    assert told() == ["task.paused", OVERDUE, RECOVERED]


def test_an_edit_keeps_the_start_of_the_count(make, worker):
    make(alert_after=7200)
    let_pass(HOUR)
    for seconds, is_overdue in [(60, True), (120, True), (7200, False), (None, False)]:
        edit(alert_after=seconds)
        worker.watch()
        assert (told(), bool(Task.objects.get().overdue)) == ([OVERDUE], is_overdue)


def test_a_one_off_counts_from_its_time_until_it_is_done(make):
    task = make(alert_after=60, at=timezone.now() + HOUR)
    finish(run_now(task))
    assert Task.objects.get().alert_at == task.at + timedelta(seconds=60)
    Task.objects.update(at=timezone.now())
    finish(run_now(task))
    assert (Task.objects.get().alert_at, Task.objects.get().overdue) == (None, None)


def test_a_restore_raises_no_alarm(make, worker):
    make(alert_after=60, cron="* * * * *")
    let_pass(HOUR)
    hold()
    worker.watch()
    mark_alive()
    worker.watch(400)
    release()
    worker.watch()
    assert told() == []
    assert Task.objects.get().alert_at > timezone.now()


def test_a_dead_scheduler_is_one_message_for_each_address_and_so_is_its_return(make, worker):
    for number in range(12):
        make(f"t{number:02}", cron="0 7 * * *")
    make("private", cron="0 7 * * *", urls=["https://example.com/b"])
    make("unscheduled", urls=["https://example.com/c"])
    worker.watch()
    Worker().watch()
    assert told() == [OVERDUE] * 2
    assert said()[0].endswith("is started: private.")
    assert said()[1].endswith("t08, t09 and 2 more.")
    mark_alive()
    worker.watch()
    assert told()[2:] == [RECOVERED] * 2
    assert titles()[::2] == ["Nightcrew's scheduler has stopped", "Nightcrew's scheduler is back"]


def test_a_task_that_a_periodic_row_starts_needs_the_scheduler_too(make, worker):
    every = IntervalSchedule.objects.create(every=1, period="hours")
    arguments = periodic.arguments_for(make())
    worker.watch()
    assert not Run.objects.exists()
    PeriodicTask.objects.create(name="p", task=periodic.START_TASK, args=arguments, interval=every)
    worker.watch()
    assert told() == [OVERDUE]


@pytest.mark.parametrize("is_restarted", [False, True])
def test_what_catches_up_after_a_sleep_an_outage_or_a_restart_raises_no_alarm(make, worker, is_restarted):
    make(cron="* * * * *", alert_after=600)
    worker.watch(50)
    let_pass(HOUR)
    worker.now += 3600
    (worker := Worker() if is_restarted else worker).watch(10)
    fire_due(timezone.now())
    finish(Run.objects.live().get())
    worker.watch(30)
    mark_alive()
    worker.watch(400)
    assert told() == []


def test_ticks_that_are_dropped_together_are_reported_together_and_once(make, worker):
    mark_alive()
    tasks = [make(name, cron="0 0 29 2 *", catch_up="none") for name in "abc"]
    for _ in range(2):
        for some in (tasks[:1], tasks[1:]):
            Task.objects.filter(pk__in=[each.pk for each in some]).update(next_run_at=timezone.now() - HOUR)
            fire_due(timezone.now())
            Task.objects.filter(missed_at=None).update(next_run_at=timezone.now() - HOUR)
            worker.watch(20)
    assert said() == ["These tasks have missed a tick, and no run has made up for it: a, b, c."]
    run_now(tasks[0])
    Watch.objects.create(task=tasks[1], checked_at=timezone.now())
    worker.watch(10)
    assert [each.task.name for each in Morning(tasks[0].owner).problems] == ["c"]


def test_a_tick_that_a_live_scheduler_leaves_unfired_is_reported(make, worker):
    mark_alive()
    make(cron="* * * * *")
    let_pass(HOUR)
    worker.watch(200)
    assert told() == []
    worker.watch(200)
    assert told() == [OVERDUE]


def test_chats_are_told_with_no_model(make, worker, root):
    chat, reminder = chat_of(root), make("reminder", urls=[], alert_after=60)
    make("bare", urls=[], alert_after=60)
    channel = Channel.objects.create(name="b", kind="telegram", agent=chat.agent, secrets={"token": "x"})
    pairing = Pairing.objects.create(channel=channel, user=root, account="1", address="1")
    Chat.objects.create(pairing=pairing, conversation=chat, address="group")
    TaskOrigin.objects.create(task=reminder, chat=chat, venue="")
    let_pass(HOUR)
    worker.watch()
    (run := run_now(reminder)).update(silent=True)
    finish(run)
    replies = Run.objects.filter(kind="reply").order_by("created_at")
    assert [(each.input["address"], each.input["text"].split(".")[0]) for each in replies] == [
        ("group", "The task reminder is overdue"),
        ("1", "The task bare is overdue"),
        ("group", "The task reminder has had a successful run again"),
    ]
    assert ["The task reminder" in each.text for each in chat.transcript()] == [True, True]
    assert not Run.objects.filter(kind="agent").exists()


def test_home_health_metrics_and_the_doctor_agree(make, worker, client, root, monkeypatch):
    mark_alive()
    client.force_login(root)
    make("quiet", alert_after=60)
    assert client.get("/healthz?all").status_code == 200
    let_pass(HOUR)
    worker.watch()
    capped = make("capped", daily_cost_limit=0)
    assert ceilings.is_newly_reached(capped)
    found = [(each.kind, each.task.name) for each in Morning(root).problems]
    assert found == [("overdue", "quiet"), ("at ceiling", "capped")]
    assert "No run has succeeded for" in client.get("/admin/").text
    summary = "1 overdue, 1 at ceiling"
    assert summary in client.get("/healthz?all").text
    assert client.get("/healthz").status_code == 200
    assert summary in json.dumps(Said("doctor", "--json").json)
    assert 'needing_attention{reason="overdue"} 1.0' in client_of(root).get("/api/v1/metrics/").text


def test_the_api_takes_it_and_an_older_revision_takes_it_away(make, root):
    client = client_of(root)
    first = make().revisions().get()
    del first.value["alert_after"]
    first.save()
    answers = [client.patch("/api/v1/tasks/t/", {"alert_after": each}) for each in (0, 60)]
    assert [each.status_code for each in answers] == [400, 200]
    assert Task.objects.get().alert_at
    assert client.post("/api/v1/tasks/t/revisions/1/restore/").json()["alert_after"] is None
    assert Task.objects.get().alert_at is None


def test_the_ping_goes_once_a_minute_while_a_beat_is_alive(database_thread, caplog):
    async def ping_from_two_workers():
        await asyncio.gather(monitor.ping(), monitor.ping())

    with Site() as site:
        conf.ping_url = site.page("ok")
        asyncio.run(ping_from_two_workers())
        assert site.visits == []
        for name in "ab":
            Beat.objects.create(name=name, seen_at=timezone.now() + HOUR)
        for minute in (1, 2):
            asyncio.run(ping_from_two_workers())
            assert site.visits_to(conf.ping_url) == minute
            Beat.objects.update(pinged_at=F("pinged_at") - timedelta(minutes=1))
    conf.ping_url = f"http://127.0.0.1:{free_port()}/sesame"
    asyncio.run(monitor.ping())
    assert "No answer from NIGHTCREW_PING_URL" in caplog.text
    assert "sesame" not in caplog.text + repr(conf)


def test_the_alert_gives_the_last_success_run_and_check(make, worker):
    task = make()
    finish(run_now(task))
    Run.objects.update(finished_at="2020-02-03T04:05Z")
    finish(run_now(task), error=FAILURE)
    edit(alert_after=60)
    Task.objects.update(watch={"feed": "https://example.com/feed"})
    Watch.objects.update_or_create({"checked_at": "2021-02-03T04:05Z"}, task=task)
    let_pass(HOUR)
    worker.watch()
    (text,) = said()
    assert "Its last success was at 2020-02-03 04:05 UTC." in text
    assert f": failed ({FAILURE['code']}). Its last good check was at 2021-02-03 04:05 UTC." in text
    assert "a quiet source also brings this alert" in text
