"""A run's outcome as a message for people."""

import json
from dataclasses import dataclass
from typing import Any

from django.utils.text import Truncator

from jobs.conf import conf
from jobs.models import Run, Task
from jobs.runs.receipts import receipt_of
from jobs.text.addresses import defanged
from jobs.text.excerpts import head_and_tail

READABLE_FIELDS = ("text", "brief", "stdout")
CLAIM_LENGTH = 400
CUT_SHORT = "This result was cut short by a limit on steps or on output, so it may be incomplete."
PROPOSED = "This has not been done. Approve or refuse it, and any others of this run, at the link below."
TOO_LONG = "This is too long to send, so its middle is left out. The whole of it is at:"


@dataclass(frozen=True)
class Notice:
    title: str
    text: str  # the only part that a model or a program wrote
    link: str
    preface: str = ""
    receipt: str = ""

    def body(self, length: int) -> str:
        """Return the body, with at most `length` characters of the text."""
        ending = f"{TOO_LONG}\n{self.link}" if len(self.text) > length else self.link
        return "\n\n".join(
            filter(None, [self.preface, head_and_tail(self.text, length), self.receipt, ending])
        )


def link_to_question(id: object) -> str:
    return f"{conf.link('nightcrew:agents_question_waiting')}#question-{id}"


def account_of(title: str, why: str, text: str) -> str:
    """A call in plain text. The model's reason is kept to one line, so that it cannot pass for the call."""
    claim = Truncator(" ".join(why.split())).chars(CLAIM_LENGTH)
    return "\n\n".join(filter(None, [title, claim and f"The agent says: “{claim}”", text]))


def notice(type: str, task: Task, run: Run, question: dict[str, Any] | None) -> Notice:
    if question and question["kind"] == "proposal":
        account = account_of(question.get("title", ""), question.get("why", ""), question["text"])
        text = "\n\n".join(filter(None, [question.get("note"), account]))
        return Notice(f"{task} proposes a change", text, link_to_question(question["id"]), PROPOSED)
    if question:
        text = "\n".join([question["text"], *(f"- {option}" for option in question["options"])])
        return Notice(f"{task} has a question", text, link_to_question(question["id"]))
    if type in ("task.overdue", "task.recovered"):
        return _alert(task, run)
    titles = {
        "run.succeeded": task.name,
        "action.failed": f"{task}: a change that was approved has failed",
        "task.at_ceiling": f"{task} is skipped until its ceiling allows it again",
        "task.paused": f"{task} is paused after {task.pause_after} failures in a row",
    }
    return Notice(
        titles.get(type, f"{task}: {run.status}"),
        "\n\n".join(filter(None, [run.error["message"] if run.error else "", _readable(run.result)])),
        conf.link("nightcrew:jobs_run_change", run.pk),
        CUT_SHORT if run.result and run.result.get("cut_short") else "",
        _receipt(run),
    )


def _alert(task: Task, run: Run) -> Notice:
    """Its run's error has the words, unless it is the success with which the task has recovered."""
    titles = {
        "overdue": f"{task} is overdue",
        "no_scheduler": "Nightcrew's scheduler has stopped",
        "scheduler_back": "Nightcrew's scheduler is back",
        "tick_missed": "Scheduled work was missed",
    }
    link = conf.link("nightcrew:jobs_run_change", run.pk)
    if run.error:
        return Notice(titles[run.error["code"]], run.error["message"], link)
    return Notice(f"{task} has recovered", "It has had a successful run again.", link)


def _receipt(run: Run) -> str:
    """A title may be from a delegate that was exposed although the run is not."""
    parts = receipt_of(run).in_words(lambda title: defanged(title, lambda _: False))
    lines = [f"- {heading}: {head_and_tail(text, 1000)}" for heading, text in parts]
    return "\n".join(["Receipt, by Nightcrew:", *lines]) if lines else ""


def _readable(result: dict[str, object] | None) -> str:
    if not result:
        return ""
    text = next((result[name] for name in READABLE_FIELDS if name in result), None)
    return text.strip() if isinstance(text, str) else json.dumps(result, ensure_ascii=False)
