from tests.harness.browsers import browsers_under
from tests.harness.model import say, stall, use
from tests.harness.samples import COUNTER
from tests.harness.waiting import until


def are_gone(processes):
    return not any(process.is_running() for process in processes)


def test_with_no_browser_the_page_is_untested_and_the_notes_say_how_to_get_one(stack):
    stack.start_worker(NIGHTCREW_CHROMIUM="no-such-browser")
    brief = stack.model.script(use("submit_demo", html=COUNTER), use("click", selector="#add"), say("Done."))
    result = stack.api.ended(stack.api.start("demo", title="T", brief=brief))["result"]
    assert (result["tested"], result["html"], "Install Chromium" in result["notes"]) == (False, COUNTER, True)


def test_a_browser_ends_with_its_worker_and_with_an_abort_and_the_page_comes_back(browser, stack):
    first, last = stack.start_worker(), stall()
    pause = stall(calls=[("click", {"selector": "#add"})])
    brief = stack.model.script(use("submit_demo", html=COUNTER), use("click", selector="#add"), pause, last)
    run = stack.api.start("demo", title="T", brief=brief)
    until(lambda: pause.requests)
    orphans = until(lambda: browsers_under(first.pid))
    stack.kill(first)
    until(lambda: are_gone(orphans))
    scratch = stack.folder / "home/scratch" / run
    assert list(scratch.glob("browser-*"))
    pause.gate.set()
    second = stack.start_worker()
    until(lambda: last.requests, 120)
    assert "Count 2" in last.requests[0].texts("tool")[-1]
    running = until(lambda: browsers_under(second.pid))
    stack.api.post(f"runs/{run}/abort/")
    until(lambda: are_gone(running))
    until(lambda: not scratch.exists())
