from tests.harness.model import say, stall, use
from tests.harness.waiting import until


def test_a_stream_gives_the_past_then_deltas_and_closes_at_the_end(api, model):
    reply = stall("Words\nand data: more words")
    run = api.ask(model.script(use("web_search", query="q"), reply), limits={"steps": 2})
    until(lambda: reply.requests)
    with api.stream(f"runs/{run}/events/") as stream:
        past = [next(stream) for _ in api.events(run)]
        reply.gate.set()
        live = list(stream)
    stored = [frame for frame in past + live if frame["event"] != "delta"]
    assert [frame["data"] for frame in stored] == api.events(run)
    assert [frame["id"] for frame in stored] == [frame["data"]["id"] for frame in stored]
    assert [frame["event"] for frame in stored] == [
        *("status", "status", "message", "model_call", "tool_call", "tool_result", "model_call", "status")
    ]
    assert stored[-2]["data"]["data"]["text"] == reply.text


def test_deltas_arrive_while_the_model_is_still_writing(api, model):
    chat, reply = api.chat(), stall("First words")
    with api.stream(f"conversations/{chat}/events/") as stream:
        turn = api.say(chat, model.script(reply))
        delta = next(frame for frame in stream if frame["event"] == "delta")
        assert delta == {"event": "delta", "data": {"run": turn, "step": 1, "text": "First"}}
        reply.gate.set()
        api.ended(turn)
        job = api.start("errand", chat)
        assert next(frame for frame in stream if frame["data"]["run"] == job)["event"] == "status"


def test_a_stream_has_no_deltas_of_a_neighbouring_run(api, model):
    chat, mine, other = api.chat(), stall("Mine"), say("Other", delay=0.3)
    run = api.start("research", chat, question=model.script(mine))
    with api.stream(f"runs/{run}/events/") as stream:
        api.ended(api.say(chat, model.script(other)))
        mine.gate.set()
        assert {frame["data"]["run"] for frame in stream} == {run}


def test_a_client_that_keeps_dropping_misses_and_repeats_nothing(api, model):
    steps = [use("web_search", query=str(n)) for n in range(5)]
    run, seen = api.ask(model.script(*steps)), []
    while True:
        with api.stream(f"runs/{run}/events/", seen[-1] if seen else None) as stream:
            frame = next((each for each in stream if "id" in each), None)
        if frame is None:
            break
        seen.append(frame["id"])
    assert seen == [event["id"] for event in api.events(run)]
    assert api.run(run)["status"] == "succeeded"


def test_a_wait_that_runs_out_answers_with_the_live_run(api, model):
    run = api.ask(model.script(stall()))
    assert api.get(f"runs/{run}/?wait=0.2")["status"] in ("queued", "running")
    api.post(f"runs/{run}/abort/")
