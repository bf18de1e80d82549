from agents.conversations import retries
from agents.models import Assignment, Conversation, Summary
from jobs.starting import start
from tests.harness.model import say, use


def test_a_run_that_is_carried_on_keeps_its_summary(user, scripted, work):
    steps = (
        use("write_file", path="a.txt", content="THE-OLD-CALL"),
        use("list_files"),
        say("", faults=[400] * 9),
    )
    run = work(start("agent", {"prompt": scripted.script(*steps)}, principal=user))
    source = Assignment.objects.get(run=run).speaks_in
    Summary.objects.create(conversation=source, covers_to=3, text="THE-SUMMARY")
    Conversation.objects.update(summarized_to=3)
    assert run.error["code"] == "provider"

    work(retries.retry(run, user))
    sent = str(scripted.requests[-1].body)
    assert ("THE-SUMMARY" in sent, "THE-OLD-CALL" in sent) == (True, False)
