import signal
import threading
import time
import uuid
from datetime import datetime
from itertools import pairwise

import psutil
import psycopg
import redis

from jobs.broker.app import KEY_PREFIX
from tests.faults.conftest import LEASE_SECONDS
from tests.harness.model import Step, say, stall, use
from tests.harness.tree import Tree
from tests.harness.waiting import until


def test_a_killed_workers_runs_carry_on_from_their_last_step(stack, api, model, site):
    worker, gate = stack.start_worker(), threading.Event()
    first, cut = use("web_search", query="q"), Step("Done.", gate=gate)
    page, button, errand = (site.page("Words.", kind="text/plain", gate=gate) for _ in range(3))
    thinking = api.ask(model.script(first, cut))
    reading = api.ask(model.script(use("web_fetch", url=page)))
    pressing = api.ask(model.script(use("press_button", url=button)), agent="presser")
    one_shot = api.start("one_shot", visit=errand)
    until(lambda: cut.requests and all(map(site.visits_to, [page, button, errand])))
    stack.kill(worker)
    gate.set()
    stack.start_worker()

    runs = [api.ended(run) for run in (thinking, reading, pressing)]
    assert [(run["status"], run["attempts"]) for run in runs] == [("succeeded", 2)] * 3
    assert (len(first.requests), len(cut.requests)) == (1, 2)
    assert "interrupted, outcome unknown" in api.texts(runs[2]["conversation"], "tool")[0]
    assert api.ended(one_shot)["error"]["code"] == "lost"
    assert [site.visits_to(url) for url in (page, button, errand)] == [2, 1, 1]


def test_a_thawed_worker_writes_nothing_calls_nothing_and_works_again(stack, api, model):
    frozen, chat = stack.start_worker(), api.chat()
    first, second, endless = stall("First.", calls=[("web_search", {"query": "q"})]), say("Second."), stall()
    run, other = api.say(chat, model.script(first, second)), api.ask(model.script(endless))
    until(lambda: first.requests and endless.requests)
    frozen.send_signal(signal.SIGSTOP)
    first.gate.set()  # so the reply is waiting in its socket when it thaws
    successor = stack.start_worker()
    before = api.ended(run), api.events(run)
    until(lambda: len(endless.requests) == 2)

    frozen.send_signal(signal.SIGCONT)
    until(lambda: endless.requests[0].hung_up and stack.output(frozen).count("Dropped run") == 2)
    assert (api.run(run), api.events(run)) == before
    assert (api.texts(chat, "assistant"), len(second.requests)) == (["First.", "Second."], 1)
    stack.kill(successor)
    endless.gate.set()
    assert api.ended(other)["attempts"] == 3


def test_a_worker_that_freezes_in_a_transaction_loses_its_lock(stack, api, site):
    frozen = stack.start_worker()
    run = api.start("errand", then="freeze_once")
    until(lambda: stack.sql("SELECT pid FROM pg_stat_activity WHERE state = 'idle in transaction'"))
    until(lambda: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED)
    stack.start_worker()
    assert api.ended(run)["attempts"] == 2
    frozen.send_signal(signal.SIGCONT)
    until(lambda: "Dropped run" in stack.output(frozen))
    assert len(api.events(run, "errand_wrote")) == 1


def test_a_deploy_hands_runs_over_for_nothing_and_spares_what_cannot_resume(stack, api, model, site):
    old, gate = stack.start_worker(), threading.Event()
    first, second = stall("First.", calls=[("web_search", {"query": "q"})]), say("Second.")
    urls = site.page("", gate=gate), site.page("", gate=threading.Event())
    run, (spared, aborted) = (
        api.ask(model.script(first, second)),
        (api.start("one_shot", visit=url) for url in urls),
    )
    until(lambda: first.requests and all(map(site.visits_to, urls)))
    old.terminate()
    until(lambda: "Warm shutdown" in stack.output(old))
    first.gate.set()
    until(lambda: len(api.events(run, "status")) == 3)
    assert (api.run(run)["status"], second.requests) == ("queued", [])

    stack.start_worker()
    assert api.ended(run)["attempts"] == 1
    assert [len(step.requests) for step in (first, second)] == [1, 1]
    api.post(f"runs/{aborted}/abort/")
    assert api.ended(aborted)["status"] == "aborted"
    assert api.get(f"runs/{spared}/?wait={2 * LEASE_SECONDS}")["status"] == "running"
    gate.set()
    assert (api.ended(spared)["status"], old.wait(60), stack.has_lease(old)) == ("succeeded", 0, [])


def test_the_grace_period_has_an_end(stack, api, model, site):
    old, endless, url = (
        stack.start_worker(NIGHTCREW_GRACE_SECONDS=0.5),
        stall(),
        site.page(gate=threading.Event()),
    )
    run, one_shot = api.ask(model.script(endless)), api.start("one_shot", visit=url)
    until(lambda: endless.requests and site.visits_to(url))
    old.terminate()
    assert old.wait(60) == 0
    assert (api.run(run)["status"], api.run(run)["attempts"]) == ("queued", 1)
    assert "grace period" in api.run(one_shot)["error"]["message"]


def test_a_run_that_kills_every_worker_is_given_up_and_steers(stack, api, model):
    chat, worker = api.chat(), stack.spawn("worker", NIGHTCREW_LEASE_SECONDS=0.6)
    steps = [Step(calls=[("web_search", {"query": str(n)})], delay=0.2) for n in range(10)]
    neighbour = api.ask(model.script(*steps))
    until(lambda: steps[0].requests)
    poison, deaths = api.start("errand", chat, then="kill"), 0
    while api.get(f"runs/{poison}/?wait=0.1")["status"] != "failed":
        if worker.poll() is not None:
            worker, deaths = stack.spawn("worker", NIGHTCREW_LEASE_SECONDS=0.6), deaths + 1
            assert deaths <= 6
    assert (api.run(poison)["error"]["code"], api.run(poison)["attempts"]) == ("lost", 6)
    api.steer_reaches(poison, "answered")
    assert api.ended(neighbour)["status"] == "succeeded"


def test_a_message_that_comes_twice_makes_one_attempt(stack, api, model):
    reply = stall("Once.")
    run = api.ask(model.script(reply))
    with redis.Redis.from_url(stack.redis.url) as broker:
        message = until(
            lambda: next(
                (each for each in broker.lrange(f"{KEY_PREFIX}background", 0, -1) if run in str(each)), None
            )
        )
        broker.lpush(f"{KEY_PREFIX}background", message, message)
        stack.start_worker()
        until(lambda: reply.requests and not broker.llen(f"{KEY_PREFIX}background"))
    reply.gate.set()
    assert (api.ended(run)["attempts"], len(reply.requests), len(api.events(run, "status"))) == (1, 1, 3)


def test_a_worker_that_is_full_of_background_runs_still_has_a_slot_for_a_chat(stack, api, model):
    stack.start_worker("--concurrency", 4)
    slow, runs = stall(), []
    for count in range(1, 7):
        runs.append(stack.user(f"busy-{count}").ask(model.script(slow)))
        until(lambda: len(slow.requests) == min(count, 3))  # noqa: B023
    assert api.ended(api.say(api.chat(), "Hello."))["status"] == "succeeded"
    assert len(slow.requests) == 3
    slow.gate.set()
    assert {api.ended(run)["status"] for run in runs} == {"succeeded"}


def test_a_worker_whose_loop_is_blocked_exits_and_shows_where(stack, api):
    worker = stack.spawn("worker", NIGHTCREW_LEASE_SECONDS=1.5)
    api.start("errand", then="block")
    assert worker.wait(60) == 1
    assert "in run_errand" in stack.output(worker)


def test_a_receiver_that_outlasts_its_transaction_does_not_keep_the_run_from_ending(stack, api):
    stack.start_worker()
    run = api.ended(api.start("errand", then="slow_receiver"))
    assert run["status"] == "succeeded"
    assert "took so long" in api.events(run["id"], "receiver_failed")[0]["data"]["error"]


def test_a_process_that_freezes_while_it_waits_for_a_guard_never_gets_it(stack, api):
    run = api.start("errand")
    with psycopg.connect(stack.postgres.url) as holder:
        holder.execute("SELECT pg_advisory_xact_lock(%s)", [uuid.UUID(run).int % 2**63])
        waiter = stack.start_worker(PGOPTIONS="-c track_functions=pl")
        until(lambda: stack.sql("SELECT FROM pg_stat_user_functions WHERE funcname = 'jobs_move'"))  # a try
        waiter.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
    assert stack.sql("SELECT FROM pg_locks WHERE locktype = 'advisory'") == []


def test_a_commands_processes_end_with_its_worker_and_it_is_not_run_again(stack, api, tmp_path):
    worker, tree = stack.start_worker(), Tree(tmp_path)
    run = api.post(f"tasks/{api.task('command', {'argv': tree.argv}, retries=3)}/run/")["id"]
    until(tree.is_up)
    stack.kill(worker)
    until(tree.is_gone)
    stack.start_worker()
    assert (api.ended(run)["error"]["code"], tree.is_gone()) == ("lost", True)


def test_two_beats_start_a_periodic_rows_task_once_an_interval(stack, api):
    task = api.task("errand", {}, overlap="allow")
    script = (
        "from django_celery_beat.models import *;"
        "every = IntervalSchedule.objects.create(every=2, period='seconds');"
        f"PeriodicTask.objects.create(name='row', task='nightcrew.start_task', interval=every,"
        f" args='[\"{task}\"]')"
    )
    stack.command("shell", "-c", script)
    stack.spawn("beat"), stack.spawn("beat")
    runs = until(lambda: len(found := api.list("runs/", task=task)) >= 4 and found)
    stack.sql("DELETE FROM django_celery_beat_periodictask")
    times = sorted(datetime.fromisoformat(run["scheduled_for"]) for run in runs)
    assert min(later - earlier for earlier, later in pairwise(times)).seconds >= 1


def test_a_question_that_nobody_answers_in_a_day_goes_back_to_the_model(stack, api, model):
    stack.start_worker()
    after = say("Carrying on.")
    run = api.say(api.chat(), model.script(use("ask_user", question="Which?"), after))
    api.reaches(run, "waiting")
    stack.sql("UPDATE agents_question SET expires_at = expires_at - interval '24 hours'")
    stack.sql("UPDATE jobs_run SET wake_at = wake_at - interval '24 hours'")
    assert api.ended(run)["status"] == "succeeded"
    assert after.requests[0].texts("tool")[0].startswith("Nobody answered")
