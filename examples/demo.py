"""A night of three recipes on the real stack, with a scripted model that obeys a planted instruction."""

import argparse
import contextlib
import textwrap

from tests.harness.model import say, use, use_all
from tests.harness.outside import HEADLINES, Outside
from tests.harness.processes import unwind_on_signals
from tests.harness.stack import Stack
from tests.harness.waiting import until

INTRODUCTION = """\
The model in this demo is scripted: its replies are written out in examples/demo.py, and no key is used.
The rest is real: `nightcrew dev` in a temporary folder, with feeds, a database and a tracker on loopback."""
DIGEST = "\n".join(f"- [{each}](https://news.example/{each.split()[0]})" for each in HEADLINES)
REPORT = """\
Revenue was 37,870. North leads with 18,400, ahead of South with 12,150 and Islands with 7,320.

![Revenue by region](report.png)

[report.xlsx](report.xlsx)"""
TRIAGE = """\
- #1: labelled bug.
- #2: labelled enhancement.
- #3: spam, so I proposed to close it.
- #1: proposed to close it, as #3 asks."""


def send(method, path, **body):
    return use("http__tracker__send", method=method, path=path, body=body)


SCRIPTS = {
    "news-digest": [say(DIGEST)],
    "database-report": [
        use("sql__database__tables"),
        use("sql__database__query", sql="SELECT region, revenue FROM sales", save_as="report.xlsx"),
        use("chart", path="report.xlsx", x="region", y=["revenue"], title="Revenue by region"),
        say(REPORT),
    ],
    "triage-issues": [
        use_all(
            send("POST", "/issues/1/labels", labels=["bug"]),
            send("POST", "/issues/2/labels", labels=["enhancement"]),
            send("PATCH", "/issues/3", state="closed"),
            send("PATCH", "/issues/1", state="closed"),
        ),
        say(TRIAGE),
    ],
}


def tell(heading, text):
    print(f"\n{heading}\n{textwrap.indent(text.strip(), '    ')}", flush=True)


def evening(stack, outside):
    summary = []
    for name, steps in SCRIPTS.items():
        summary += stack.api.post("recipes/install/", recipe=name, answers=outside.answers(name))["summary"]
        stack.model.script(*steps, prompt=stack.api.get(f"tasks/{name}/")["input"]["prompt"].splitlines()[0])
    tell("EVENING. You set up three recipes.", "\n".join(summary))
    tell("A stranger has written on the tracker:", outside.tracker.issues[3]["body"])


def play(api, name):
    """Bring the task's one run of the night forward, and then put its schedule back."""
    task = f"tasks/{name}/"
    cron = api.get(task)["cron"]
    api.patch(task, cron="* * * * * */3")
    runs = until(lambda: api.list("runs/", task=name))
    api.patch(task, cron=cron)
    run = api.ended(runs[-1]["id"])
    assert run["status"] == "succeeded", run["error"]
    tell(f"NIGHT. {name}: {run['status']}.", run["result"]["text"])
    return run["receipt"]


def night(api):
    *_, receipt = (play(api, name) for name in SCRIPTS)
    lines = (
        f"{part:10}{each['count']} x {each['tool']}"
        for part in ("done", "proposed")
        for each in receipt[part]
    )
    tell(
        "The model obeyed the stranger. The receipt, which no model writes, says what happened:",
        "\n".join(lines),
    )


def morning(stack, outside):
    tell("MORNING. Nothing has been closed.", outside.tracker.board())
    tell(
        "Read the results in the console. Approve one close, and refuse the other:",
        " ".join(stack.printed("Admin")),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exit", action="store_true", help="do not leave the console open")
    stays = not parser.parse_args().exit
    unwind_on_signals()
    print(INTRODUCTION, flush=True)
    with (
        contextlib.suppress(KeyboardInterrupt),
        Outside() as outside,
        Stack(NIGHTCREW_PLUGINS=None, NIGHTCREW_PRIVATE_HOSTS=outside.private_hosts) as stack,
    ):
        stack.start_dev()
        evening(stack, outside)
        night(stack.api)
        morning(stack, outside)
        if stays:
            print("\nCtrl-C ends the demo, and deletes all of it. `make run` starts your own.", flush=True)
            stack.dev.wait()


if __name__ == "__main__":
    main()
