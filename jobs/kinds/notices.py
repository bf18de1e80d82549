"""A run's outcome as a message for people."""

import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from django.utils.text import Truncator

from jobs.conf import conf
from jobs.models import Run, Task
from jobs.runs.receipts import receipt_of
from jobs.text.addresses import defanged
from jobs.text.excerpts import head_and_tail

PROSE_FIELDS = ("text", "brief", "notes")
CLAIM_LENGTH = 400
CUT_SHORT = "This result was cut short by a limit on steps or on output, so it may be incomplete."
PROPOSED = "This has not been done. Approve or refuse it at the link below."
ALL_PROPOSED = "These have not been done. Approve or refuse them at the link below."
SET_ASIDE = "Every run that had this item failed, so the task goes on without it. You can try it again."
TOO_LONG = "This is too long to send, so its middle is left out. The whole of it is at:"


@dataclass(frozen=True)
class Notice:
    title: str
    text: str  # plain
    link: str
    preface: str = ""
    receipt: str = ""
    report: str = ""  # in Markdown
    output: str = ""  # of a program
    files_link: str = ""

    def link_to(self, path: str) -> str:
        return self.files_link + quote(path)


def link_to_question(id: object) -> str:
    return f"{conf.link('nightcrew:agents_question_waiting')}#question-{id}"


def account_of(title: str, why: str, text: str) -> str:
    """A call in plain text. The model's reason is kept to one line, so that it cannot pass for the call."""
    claim = Truncator(" ".join(why.split())).chars(CLAIM_LENGTH)
    return "\n\n".join(filter(None, [title, claim and f"The agent says: “{claim}”", text]))


def notice(type: str, task: Task, run: Run, question: dict[str, Any] | None) -> Notice:
    if question and question.get("others"):
        return _list_of_proposals(task, question)
    if question and question["kind"] == "proposal":
        account = account_of(question.get("title", ""), question.get("why", ""), question["text"])
        text = "\n\n".join(filter(None, [question.get("note"), account]))
        return Notice(f"{task} proposes a change", text, link_to_question(question["id"]), PROPOSED)
    if question:
        text = "\n".join([question["text"], *(f"- {option}" for option in question["options"])])
        return Notice(f"{task} has a question", text, link_to_question(question["id"]))
    if type == "item.set_aside":
        title = run.events.filter(type="item_set_aside").values_list("data__title", flat=True).first()
        text = f"{defanged(str(title), lambda _: False)}\n\n{(run.error or {}).get('message', '')}"
        return Notice(
            f"{task} has set an item aside", text, conf.link("nightcrew:jobs_task_change", task.pk), SET_ASIDE
        )
    if type in ("task.overdue", "task.recovered"):
        return _alert(task, run)
    titles = {
        "run.succeeded": task.name,
        "action.failed": f"{task}: a change that was approved has failed",
        "task.at_ceiling": f"{task} is skipped until its ceiling allows it again",
        "task.paused": f"{task} is paused after {task.pause_after} failures in a row",
    }
    report, output = _readable(run.result or {}, has_failed=bool(run.error))
    return Notice(
        titles.get(type, f"{task}: {run.status}"),
        run.error["message"] if run.error else "",
        conf.link("nightcrew:jobs_run_change", run.pk),
        CUT_SHORT if run.result and run.result.get("cut_short") else "",
        _receipt(run),
        report,
        output,
        conf.link("nightcrew:jobs_run_files", run.pk),
    )


def _list_of_proposals(task: Task, first: dict[str, Any]) -> Notice:
    """They may be from several delegates, of which any may be exposed."""
    titles = [" ".join(each.split()) for each in (first["title"], *first["others"])]
    lines = [f"{number}. {defanged(title, lambda _: False)}" for number, title in enumerate(titles, 1)]
    text = "\n\n".join(filter(None, [first.get("note") if first.get("again") else "", "\n".join(lines)]))
    return Notice(f"{task} proposes {len(titles)} changes", text, link_to_question(first["id"]), ALL_PROPOSED)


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


def _readable(result: dict[str, Any], has_failed: bool) -> tuple[str, str]:
    """Return the result as Markdown, or else as a program's output."""
    prose = next((result[name] for name in PROSE_FIELDS if name in result), None)
    if isinstance(prose, str):
        return ("", prose.strip()) if _is_json(prose) else (prose.strip(), "")
    if isinstance(printed := result.get("stdout", result.get("output")), str):
        errors = str(result.get("stderr", "")) if has_failed or not printed.strip() else ""
        return "", "\n".join(filter(None, [each.rstrip().lstrip("\n") for each in (printed, errors)]))
    return "", json.dumps(result, ensure_ascii=False, indent=2) if result else ""


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
