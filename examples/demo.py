"""The main job on the real stack, with a scripted model and a local page in place of the outside world."""

import textwrap

from tests.harness.client import LIVE
from tests.harness.model import Step, say, use
from tests.harness.site import article
from tests.harness.stack import Stack
from tests.harness.waiting import until

INTRODUCTION = """\
The model in this demo is scripted: its replies are written out in examples/demo.py, and no key is used.
The rest is real: `nightcrew dev` in a temporary folder, with its web server, worker and beat.
"""


def write_script(model, site):
    page = site.page(
        article("Tide table", "High water is at 06:12 and 18:40."), path="/tides", found_by="tides today"
    )
    question = model.script(
        use("web_search", query="tides today"),
        use("web_fetch", url=page),
        say(f"High water is at 06:12 and 18:40, says the [tide table]({page}).", delay=1),
        prompt="When is high water today?",
    )
    return model.script(
        Step("I will have that looked up.", [("research", {"question": question})]),
        say("The research is under way."),
        say("Good morning. High water is at 06:12 and 18:40 today.", delay=0.5),
        prompt="Write the morning note for the harbour.",
    )


def gist(text):
    """Its last line, without the tags that quote a page."""
    return text.removesuffix("</untrusted>").strip().splitlines()[-1]


def describe(event):
    data = event["data"]
    match event["type"]:
        case "status":
            return f"is {data['status']}" if data["status"] in LIVE else f"has {data['status']}"
        case "model_call" if data.get("text"):
            return f"says: {data['text']}"
        case "tool_call":
            return f"calls {data['tool']}"
        case "tool_result":
            return f"gets: {gist(data['text'])}"
        case "message":
            return f"reads {'a steer' if data['role'] == 'steer' else 'its prompt'}: {gist(data['text'])}"
    return None


def follow(api, run):
    with api.stream(f"conversations/{run['conversation']}/events/") as frames:
        for event in (frame["data"] for frame in frames if "id" in frame):
            who = "agent" if event["run"] == run["id"] else "  research"
            if line := describe(event):
                print(
                    event["at"][11:21], f"{who:10}", textwrap.shorten(line, 95, placeholder=" …"), flush=True
                )
            if event["run"] == run["id"] and event["data"].get("status") in (
                "succeeded",
                "failed",
                "aborted",
            ):
                return


def main():
    print(INTRODUCTION, flush=True)
    with Stack(NIGHTCREW_PLUGINS=None) as stack:
        stack.start_dev()
        api, prompt = stack.api, write_script(stack.model, stack.site)
        api.post("tasks/", name="morning-note", kind="agent", input={"prompt": prompt}, cron="* * * * * */3")
        print(f"Made the task morning-note, due every 3 seconds: {prompt}", flush=True)
        run = until(
            lambda: next((each for each in api.list("runs/", kind="agent") if each["conversation"]), None)
        )
        api.patch("tasks/morning-note/", enabled=False)
        print(f"Celery beat fired it for {run['scheduled_for']}.\n", flush=True)
        follow(api, run)
        print(f"\nFinal answer: {api.run(run['id'])['result']['text']}")


if __name__ == "__main__":
    main()
