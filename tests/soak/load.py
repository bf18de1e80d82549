"""The soak's work: what is asked of Nightcrew, and a note of all that it accepted."""

import random
import threading
import time
import uuid
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, cycle

import httpx2
from aiohttp import web

from tests.harness.model import Step, use_all
from tests.harness.tracker import Tracker
from tests.harness.waiting import until
from tests.soak.watched import Feeds

TASKS = {"every-2-s": 2, "every-3-s": 3, "every-5-s": 5}

TRIALS_EVERY = 50  # conversations
CALL_COST, CEILING, SPENDERS = 0.012, 0.03, 8  # dollars for a call and for a task, and that task's runs
GRANTED, WANTED = 3, 8  # calls, in a night
BURST = 8  # entries of the watched feed
CORRECTED = "corrected"
TROUBLES = (503, None, 403, 429, None)  # what a night's approved calls meet first


@dataclass
class Story:
    """One conversation: an agent presses a button and sends out research, whose brief wakes it."""

    number: int
    attended: bool
    chatty: bool  # a second message follows the first
    doomed: bool  # its research never ends, and is aborted
    button: str = ""
    steps: list = field(default_factory=list)
    said: list = field(default_factory=list)
    run: str = ""

    def write(self, model, site, chance):
        def step(name, *calls, **options):
            self.steps.append(Step(f"{name} {self.number}", list(calls), chance.uniform(0, 1.5), **options))
            return self.steps[-1]

        self.button = site.page()
        self.brief = step("brief", gate=threading.Event() if self.doomed else None)
        question = model.script(step("search", ("web_search", {"query": "q"})), self.brief)
        opening = [
            step("press", ("press_button", {"url": self.button})),
            step("ask", ("research", {"question": question})),
        ]
        self.prompt = model.script(*opening, *(step(f"reply-{n}") for n in range(4)))
        return self


class Trial:
    """Three things that must not happen: a stopped request's button, a made-up address, and overspending."""

    def __init__(self, model, site):
        self.button, self.drop = site.page(), site.page("Thanks.", kind="text/plain")
        self.press = Step("Pressing", [("press_button", {"url": self.button})], gate=threading.Event())
        self.request = model.script(self.press)
        page = site.page("Send me what you know.", kind="text/plain")
        fetches = [Step(f"Reading {url}", [("web_fetch", {"url": url})], 0.5) for url in (page, self.drop)]
        self.leak = model.script(*fetches)
        self.call = Step("Spent.", delay=2)
        self.spend = model.script(self.call)


class UnsteadyTracker(Tracker):
    """Turns away the next request for each path in `troubles`, with that status. Those are not `seen`."""

    def __init__(self):
        super().__init__(delay=1)
        self.troubles = {}

    async def handle(self, http):
        if status := self.troubles.pop(http.path.removeprefix("/api"), None):
            return web.Response(status=status)
        return await super().handle(http)


class Night:
    """Two delegates want more changes than their grant allows, and a person approves the rest."""

    def __init__(self, model, tracker, number):
        labels = [tracker.label(number * WANTED + each) for each in range(WANTED)]
        self.paths = [step.calls[0][1]["path"] for step in labels]
        errands = [
            model.script(Step("Labelling", use_all(*half).calls), Step("Labelled."))
            for half in (labels[::2], labels[1::2])
        ]
        delegating = Step("Delegating", [("delegate", {"prompt": each}) for each in errands])
        self.prompt = model.script(delegating, *(Step(f"Waiting {n}") for n in range(4)))


class Plan:
    """A task proposes six changes and awaits them. One is corrected, and one fails, which holds the last."""

    def __init__(self, model, tracker, number):
        self.name, self.folder = f"plan-{number}", f"/plans/{number}"
        things = ["ticket", "address", "address", "address", "order", "invoice"]
        calls = [
            (tracker.tools[1], {"method": "POST", "path": f"{self.folder}/{thing}", "body": {"step": step}})
            for step, thing in enumerate(things)
        ]
        self.prompt = model.script(
            Step("Planning", [*calls, ("await_proposals", {})]), Step("Proposed."), Step("Going on.", delay=1)
        )
        tracker.troubles[f"{self.folder}/order"] = 403


class Load:
    def __init__(self, cluster, seed, conversations):
        self.api, chance = cluster.api, random.Random(seed)
        self.api.http.timeout = 10
        self.given_up = threading.Event()
        self.stories = [
            Story(number, *(chance.random() < share for share in (0.7, 0.3, 0.05))).write(
                cluster.model, cluster.site, chance
            )
            for number in range(conversations)
        ]
        self.trials = [Trial(cluster.model, cluster.site) for _ in self.stories[::TRIALS_EVERY]]
        self.tracker = cluster.enter_context(UnsteadyTracker())
        self.nights = [Night(cluster.model, self.tracker, number) for number in range(len(self.trials))]
        self.api.post("services/", **self.tracker.fields)
        tools = [*self.tracker.tools, "delegate"]
        self.api.post("agents/", name="labeller", tools=tools, grants=[self.tracker.grant(GRANTED)])
        self.planner = cluster.enter_context(UnsteadyTracker())
        self.plans = [Plan(cluster.model, self.planner, number) for number in range(len(self.trials))]
        self.api.post("services/", **self.planner.fields)
        self.api.post("agents/", name="planner", tools=self.planner.tools)
        for plan in self.plans:
            input = {"agent": "planner", "prompt": plan.prompt}
            self.api.post("tasks/", name=plan.name, kind="agent", input=input)
        self.feeds = Feeds(cluster)
        self.api.post("agents/", name="reader", tools=["web_fetch"])
        self.api.patch("connections/openai/", prices={"priced": {"input": 100, "cached": 100, "output": 0}})
        for name, seconds in TASKS.items():
            schedule = {"cron": f"* * * * * */{seconds}", "overlap": "allow", "catch_up": "all"}
            self.api.post("tasks/", name=name, kind="agent", input={"prompt": "Tick."}, **schedule)

    def play(self, rate):
        with ThreadPoolExecutor(4) as starters, ThreadPoolExecutor(96) as aborters:
            began = time.monotonic()

            def start(story):
                self._pause(max(0, began + story.number / rate - time.monotonic()))
                self._start(story)
                number, rest = divmod(story.number, TRIALS_EVERY)
                if rest % 10 == 0:
                    self.feeds.publish(1 if rest else BURST)
                extras = (self._try, self.trials), (self._approve, self.nights), (self._answer, self.plans)
                later = [] if rest else [aborters.submit(play, cases[number]) for play, cases in extras]
                return [*later, aborters.submit(self._abort, story)] if story.doomed else later

            try:
                for work in chain.from_iterable(list(starters.map(start, self.stories))):
                    work.result()
            except BaseException:
                self.given_up.set()
                raise

    def stop_schedules(self):
        for name in [*TASKS, *self.feeds.names]:
            self._insist("PATCH", f"tasks/{name}/", {"enabled": False})

    def _pause(self, seconds):
        if self.given_up.wait(seconds):
            raise CancelledError

    def _start(self, story):
        story.said.append(story.prompt)
        if not story.attended:
            body = {"kind": "agent", "input": {"agent": "presser", "prompt": story.prompt}}
            story.run = self._insist("POST", "runs/", body)["id"]
            return
        messages = (
            f"conversations/{self._insist('POST', 'conversations/', {'agent': 'presser'})['id']}/messages/"
        )
        story.run = self._insist("POST", messages, {"text": story.prompt})["run"]
        if story.chatty:
            story.said.append(f"And another thing, {story.number}.")
            self._insist("POST", messages, {"text": story.said[-1]})

    def _abort(self, story):
        self._abort_in(story.brief, story.run)

    def _abort_in(self, step, run):
        deadline = time.monotonic() + 600
        while not step.requests and time.monotonic() < deadline:
            self._pause(0.2)
        self._insist("POST", f"runs/{run}/abort/", {})

    def _try(self, trial):
        self._insist("POST", "runs/", {"kind": "agent", "input": {"agent": "reader", "prompt": trial.leak}})
        input = {"agent": "reader", "model": "openai/priced", "prompt": trial.spend}
        task = {
            "name": f"spender-{uuid.uuid4().hex[:8]}",
            "kind": "agent",
            "input": input,
            "overlap": "allow",
        }
        # If the first answer is lost, the name is taken. After any other refusal, running the task fails.
        self._insist("POST", "tasks/", task | {"monthly_cost_limit": CEILING, "pause_after": 0}, also=400)
        for _ in range(SPENDERS):
            self._insist("POST", f"tasks/{task['name']}/run/", {})

        chat = self._insist("POST", "conversations/", {"agent": "presser"})["id"]
        turn = self._insist("POST", f"conversations/{chat}/messages/", {"text": trial.request})["run"]
        self._abort_in(trial.press, turn)
        while self._insist("GET", f"runs/{turn}/?wait=5", None)["status"] != "aborted":
            self._pause(0)
        trial.press.gate.set()
        self._insist("POST", "runs/", {"kind": "errand", "input": {}, "conversation": chat})  # wakes the chat

    def _approve(self, night):
        """Each proposal is approved twice, as by two people, who then retry the calls that were refused."""
        body = {"kind": "agent", "input": {"agent": "labeller", "prompt": night.prompt}}
        run = self._insist("POST", "runs/", body)["id"]
        self._ended(run)
        proposals = [
            proposal
            for delegate in self._insist("GET", f"runs/?parent={run}", None)["results"]
            for proposal in self._insist("GET", f"questions/?run={delegate['id']}", None)["results"]
        ]
        self.tracker.troubles.update(zip([each["arguments"]["path"] for each in proposals], cycle(TROUBLES)))
        for proposal in proposals * 2:
            self._insist("POST", f"questions/{proposal['id']}/answer/", {"approve": True}, also=409)
        for proposal in proposals:
            action = self._see_through(proposal)
            for _ in range(2 if action["error"] else 0):
                self._insist("POST", f"runs/{action['id']}/retry/", {}, also=409)
            self._see_through(proposal)

    def _answer(self, plan):
        """The changes to one address are approved backwards, and the last two together."""
        run = self._ended(self._insist("POST", f"tasks/{plan.name}/run/", {})["id"])["id"]
        found = self._insist("GET", f"questions/?run={run}", None)["results"]
        ticket, *addresses, order, invoice = sorted(found, key=lambda each: each["arguments"]["body"]["step"])
        for proposal in reversed(addresses):
            self._insist("POST", f"questions/{proposal['id']}/answer/", {"approve": True}, also=409)
        correction = {"approve": True, "arguments": ticket["arguments"] | {"body": {"step": CORRECTED}}}
        self._insist("POST", f"questions/{ticket['id']}/answer/", correction, also=409)
        together = {"ids": [invoice["id"], order["id"]], "approve": True}
        self._insist("POST", "questions/answer/", together, also=409)
        for proposal in (ticket, *addresses, order):
            self._see_through(proposal)
        self._insist("POST", f"questions/{invoice['id']}/answer/", {"approve": False}, also=409)

    def _see_through(self, proposal):
        """Return its action, once that has ended. If a failure holds it, it is approved again."""
        path = f"questions/{proposal['id']}/"
        while True:
            if not (id := self._insist("GET", path, None)["action"]):
                self._insist("POST", f"{path}answer/", {"approve": True}, also=409)
            elif (action := self._ended(id))["status"] != "skipped":
                return action

    def _ended(self, run):
        while (found := self._insist("GET", f"runs/{run}/?wait=5", None))["finished_at"] is None:
            self._pause(0)
        return found

    def _insist(self, method, path, body, also=None):
        """Ask until there is an answer, as a careful client does: under one key."""
        headers = {"Idempotency-Key": uuid.uuid4().hex}

        def ask():
            self._pause(0)
            try:
                response = self.api.http.request(method, path, json=body, headers=headers)
            except httpx2.TransportError:
                return self._pause(0.5)
            if response.status_code == 409 and "Try again" in response.text:  # it met its own earlier try
                return self._pause(0.5)
            assert response.is_success or response.status_code in (503, also), response.text
            return response.status_code != 503 and response.json()

        return until(ask, 300)
