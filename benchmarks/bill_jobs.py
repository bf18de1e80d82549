"""The jobs that `bill` plays. Each takes the fewest requests that a model could, on either version.

A call waits for the results that it depends on, and others share a reply. Agents have "*" and their services.
"""

import json
from contextlib import ExitStack
from itertools import pairwise, starmap

from aiohttp import web

from tests.harness.feeds import feed
from tests.harness.forge import TOKEN, Forge
from tests.harness.mail import ADDRESS, PASSWORD, Dovecot, mail
from tests.harness.model import say, use, use_all
from tests.harness.site import article
from tests.harness.tracker import Tracker

WORDS = "The night ferry left late again, and the board at the quay still showed the old time. "
ROUTINE_AFTER = 3  # runs, after which a task that has a script is compiled
STEP_TOKENS = 1500  # that the model reports, about what a request has. A proof must find a script cheaper


def keeps_prefix(earlier, later):
    """Whether a provider could take all of the earlier request from its cache."""
    start = later["messages"][: len(earlier["messages"])]
    return (later["tools"], start) == (earlier["tools"], earlier["messages"])


class Job(ExitStack):
    """`tonight` changes the world, and returns the model's steps, or None if nothing starts a run."""

    title = prompt = script = ""

    def __init__(self, stack):
        super().__init__()
        self.stack, self.api, self.is_old, self.runs = stack, stack.api, stack.is_old, 0

    def make_task(self, tools=(), grants=(), **fields):
        agent = self.api.agent(tools=["*", *tools], grants=[{"tool": each, "at_most": 9} for each in grants])
        self.task = self.api.task("agent", {"agent": agent, "prompt": self.prompt}, **fields)

    @property
    def is_scripted(self):
        return bool(self.script) and not self.is_old and self.runs >= ROUTINE_AFTER

    def play(self, night):
        if (steps := self.tonight(night)) is None:
            return
        for step in steps:
            step.tokens_in = STEP_TOKENS
        self.stack.model.script(*steps, prompt=self.prompt)
        run = self.api.run_now(self.task)
        assert run["status"] == ("succeeded" if steps else "skipped"), run
        if steps:
            assert [len(step.requests) for step in steps] == [not self.is_scripted] * len(steps), run
            self.check(run)
            if not self.is_scripted:  # a real model would need a further request to load any other
                used = {each["tool"] for each in run["result"]["tool_calls"]}
                assert used <= set(steps[0].requests[0].tools), used
                assert all(starmap(keeps_prefix, pairwise(step.requests[0].body for step in steps))), run
            self.runs += 1
            if self.is_scripted and self.runs == ROUTINE_AFTER:
                self.compile()

    def compile(self):
        """The first draft is right. The writer's request and the proof's are on this night's bill."""
        self.stack.model.script(say(f"<answer>{self.script}</answer>"), prompt="The task:")
        run = self.api.ended(self.api.post(f"tasks/{self.task}/compile/")["id"])
        assert run["status"] == "succeeded", run
        self.api.post(f"tasks/{self.task}/adopt/", run=run["id"])

    def check(self, run):
        assert all(each["ok"] for each in run["result"]["tool_calls"]), self.api.results(run["id"])


class Digest(Job):
    """Two nights in three, a feed of 20 entries has three new ones."""

    title, prompt = "A news digest", "Sum up the feed's new entries, once each, with their links."

    def __enter__(self):
        self.url = self.publish(0)
        self.prompt += f" {self.url}"
        self.make_task(**{"precheck": {"url": self.url}} if self.is_old else {"watch": {"feed": self.url}})
        return self

    def publish(self, newest):
        entries = [(number, f"story-{number} {WORDS}") for number in range(newest + 20, newest, -1)]
        return self.stack.site.page(feed(*entries), path="/feed", kind="application/rss+xml")

    def tonight(self, night):
        if night % 3 == 2:
            return []
        self.publish(3 * self.runs)
        by_hand = [use("web_fetch", url=self.url), use("save_state", state={"newest": 3 * self.runs + 20})]
        return [*(by_hand if self.is_old else []), say(WORDS * 3)]


class Page(Job):
    """A price changes every tenth night, on a page whose other bytes change every night."""

    title, prompt = "Watching a page", "Tell me when the price changes."

    def __enter__(self):
        url = self.publish(0)
        self.prompt += f" {url}"
        self.make_task(
            **{"precheck": {"url": url}} if self.is_old else {"watch": {"page": url, "select": "h1"}}
        )
        return self

    def publish(self, night):
        return self.stack.site.page(article(f"{40 + night // 10} euros", f"Day {night}."), path="/price")

    def tonight(self, night):
        fetch = use("web_fetch", url=self.publish(night))  # a precheck does not pass on what it has read
        if night % 10:
            return [fetch, use("nothing_to_report"), say("The same.")] if self.is_old else []
        by_hand = [fetch, use("save_state", state={"price": 40 + night // 10})]
        return [*(by_hand if self.is_old else []), say("The price has changed.")]


class WithTracker(Job):
    changes = 2  # that a night makes

    def add_tracker(self):
        self.tracker = self.enter_context(Tracker())
        self.api.post("services/", **self.tracker.fields)
        self.get, self.send, _ = self.tracker.tools

    def play(self, night):
        self.tracker.seen.clear()
        super().play(night)

    def check(self, run):
        super().check(run)
        assert len(self.tracker.changes) == self.changes, self.tracker.changes


class Triage(WithTracker):
    """Two nights in three, there are two new issues to label."""

    title, prompt = "Triage of issues", "Label each new issue as a bug or a question."
    question = "Is this issue a bug or a question?"

    def __enter__(self):
        self.add_tracker()
        self.issues = []
        self.tracker.answers["/api/issues"] = lambda _: web.json_response(self.issues)
        self.script = (
            "for issue in items:\n"
            f"    label = ask({self.question!r}, issue, {{'enum': ['bug', 'question']}})\n"
            f"    path = f\"/issues/{{issue['number']}}/labels\"\n"
            f"    {self.send}(method='POST', path=path, body={{'labels': [label]}})\n"
            "f'Labelled {len(items)}.'"
        )
        self.stack.model.script(say("bug"), prompt=self.question)
        watch = {"watch": {"service": self.tracker.name, "path": "/issues", "key": "number"}}
        self.make_task([self.get, self.send], [self.send], **{} if self.is_old else watch)
        return self

    def tonight(self, night):
        numbers = [] if night % 3 == 2 else [2 * night + 1, 2 * night + 2]
        self.issues = [{"number": each, "title": "Late", "body": WORDS * 5} for each in numbers]
        self.changes = len(numbers)
        read = [self.tracker.read()] if self.is_old else []  # a precheck's request has no key
        if numbers:
            return [*read, use_all(*map(self.tracker.label, numbers)), say("Labelled two as bugs.")]
        return [*read, say("Nothing is new.")] if self.is_old else []


class Ticket(WithTracker):
    """Every other night: a ticket, and then a comment that needs its id."""

    title = "A ticket and its comment"
    prompt = "POST the late ferry to /tickets, which answers with an id. Then add it to /tickets/ID/comments."

    def __enter__(self):
        self.add_tracker()
        self.tracker.answers["/api/tickets"] = lambda _: web.json_response({"id": 7})
        self.make_task([self.get, self.send], [self.send])
        return self

    def tonight(self, night):
        ticket, comment = {"title": "The ferry is late", "body": WORDS * 2}, {"body": WORDS}
        code = (
            f"made = {self.send}(method='POST', path='/tickets', body={json.dumps(ticket)})\n"
            "path = f\"/tickets/{made['id']}/comments\"\n"
            f"{self.send}(method='POST', path=path, body={json.dumps(comment)})"
        )
        one_by_one = [
            use(self.send, method="POST", path="/tickets", body=ticket),
            use(self.send, method="POST", path="/tickets/7/comments", body=comment),
        ]
        steps = one_by_one if self.is_old else [use("run_script", code=code)]
        return None if night % 2 else [*steps, say("Ticket 7 has its comment.")]


class Fix(Job):
    """Once a week a test fails. 0.2 has no git, so it is given the files, and proposes no pull request."""

    title, prompt = (
        "Fixing a failing test",
        "Fix the failing test in shop. Run them with python3 -m unittest.",
    )
    files = {
        "tax.py": "RATE = 0.16\n\n\ndef gross(net):\n    return round(net * (1 + RATE), 2)\n",
        "test_tax.py": "import unittest\nfrom tax import gross\n\n\nclass Tax(unittest.TestCase):\n"
        "    def test_the_rate_is_19(self):\n        self.assertEqual(gross(100), 119)\n",
    }

    def __enter__(self):
        if self.is_old:
            self.make_task(keep_workspace=True)
            return self
        forge = self.enter_context(Forge(self.stack.folder / "forge"))
        forge.commit(self.files)
        self.api.post("services/", name="shop", kind="git", base_url=forge.address, secrets={"token": TOKEN})
        self.make_task(["git__shop__checkout", "git__shop__push"])
        return self

    def tonight(self, night):
        if night % 7:
            return None
        test = use("run_command", command=(command := "cd shop && python3 -B -m unittest"))
        read = use("read_file", path="shop/tax.py")
        if self.is_old:
            for name, content in self.files.items():
                self.api.send("PUT", f"tasks/{self.task}/files/shop/{name}", content=content)
            edit = use_all(use("edit_file", path="shop/tax.py", old="0.16", new="0.19"), test)
            return [test, read, edit, say("The rate was out of date.")]
        code = (
            "edit_file(path='shop/tax.py', old='0.16', new='0.19')\n"
            f"outcome = run_command(command={command!r})\n"
            "if 'exited with 0' in outcome:\n"
            f"    git__shop__push(branch='rate-{night}', message='Raise the rate to 19%')\n"
            "outcome"
        )
        first = use_all(use("git__shop__checkout"), test)
        return [first, read, use("run_script", code=code), say("A fix is proposed.")]

    def check(self, run):
        outputs = [each for each in self.api.results(run["id"]) if "Ran 1 test" in each]
        assert ["FAILED" in each for each in outputs] == [True, False], outputs
        assert self.is_old or self.api.proposals(run=run["id"])


class MailBrief(Job):
    """Every night five mails come, of which two have to be read."""

    title, prompt = "A mail brief", "Tell me which of the new mails need an answer, and why."

    def __enter__(self):
        self.box = self.enter_context(Dovecot()).account()
        login = {"address": ADDRESS, "secrets": {"password": PASSWORD}}
        self.api.post("services/", name="post", kind="mail", base_url=self.box.url, **login)
        self.make_task(["mail__post__search", "mail__post__read"])
        return self

    def tonight(self, night):
        ids = [self.box.receives(mail(f"Night{night}x, berth {each}", WORDS * 6)) for each in range(5)]
        reads = use_all(*(use("mail__post__read", id=id) for id in ids[:2]))
        return [use("mail__post__search", query=f"subject:Night{night}x"), reads, say(WORDS * 3)]
