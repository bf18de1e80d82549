"""A sub-agent whose worker is killed goes on from its last step, with all that it had made."""

from tests.harness.model import say, stall, use
from tests.harness.samples import MANUAL
from tests.harness.waiting import until

DRAWING = '<svg viewBox="0 0 400 200"><text x="340" y="50">Far too long</text></svg>'


def kill_during(stack, step):
    """Start a worker, kill it while the model is playing the step, and start another."""
    worker = stack.start_worker()
    until(lambda: step.requests)
    stack.kill(worker)
    step.gate.set()
    stack.start_worker()


def test_a_pdf_job_goes_on_reading_and_remembers_the_pages_that_it_had_read(stack, api, model, site):
    chat, url = api.chat(), site.page(MANUAL, kind="application/pdf")
    first, cut = use("read_pages", pages=[2]), stall("Reading on", calls=[("read_pages", {"pages": [3]})])
    brief = say("Eleven years (p. 2, p. 3).")
    job = api.start("pdf", chat, path=url, question=model.script(first, cut, brief))
    kill_during(stack, cut)

    run = api.ended(job)
    assert (run["status"], run["attempts"]) == ("succeeded", 2)
    assert (run["result"]["pages_read"], run["result"]["brief"]) == ([2, 3], brief.text)
    assert [len(step.requests) for step in (first, cut, brief)] == [1, 2, 1]
    assert "eleven years" in brief.requests[0].texts("tool")[1]
    api.steer_reaches(job, "answered")
    assert (len(api.messages(chat, "steer")), site.visits_to(url)) == (1, 1)
    until(lambda: not (stack.folder / "home/scratch" / job).exists())


def test_a_visual_job_saves_the_drawing_that_the_dead_worker_had_rendered(stack, api, model):
    chat, drawing, notes = api.chat(), use("submit_svg", svg=DRAWING), stall("A label.")
    job = api.start("visual", chat, brief=model.script(drawing, notes))
    kill_during(stack, notes)

    run = api.ended(job)
    assert (run["status"], run["attempts"]) == ("succeeded", 2)
    assert [len(step.requests) for step in (drawing, notes)] == [1, 2]
    assert "data:image/png" in str(notes.requests[1].messages)
    result = run["result"]
    assert (result["notes"], result["problems"]) == (
        "A label.",
        ['The text "Far too long" is clipped at the right edge.'],
    )
    assert api.download(chat, result["path"]).decode() == result["svg"]
    assert api.download(chat, result["png"]).startswith(b"\x89PNG")
    api.steer_reaches(job, "answered")
    assert (len(api.messages(chat, "steer")), len(api.events(job, "tool_call"))) == (1, 1)
