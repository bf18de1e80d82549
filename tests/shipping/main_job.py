from tests.harness.model import say, use
from tests.harness.site import article
from tests.harness.waiting import until


def play_the_main_job(stack):
    """A schedule fires an agent, which sends out research, whose result wakes it."""
    api, model, page = stack.api, stack.model, stack.site.page(article("Tides", "High water is at six."))
    question = model.script(use("web_fetch", url=page), say(f"At [six]({page})."))
    prompt = model.script(use("research", question=question), say("Asked."), say("Six o'clock."))
    task = api.task("agent", {"prompt": prompt}, cron="* * * * * *")
    # A beat that is slow to start records its first ticks as missed.
    fired = until(lambda: [each for each in api.list("runs/", task=task) if each["status"] != "skipped"])
    run = api.ended(fired[-1]["id"])
    assert run["result"]["text"] == "Six o'clock."
    assert api.list("runs/", parent=run["id"])[0]["result"]["sources"] == [{"url": page, "title": "Tides"}]
