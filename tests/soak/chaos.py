"""Random kills, freezes and restarts. The seed fixes their order, but not what they interrupt."""

import itertools
import random
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor


class Process:
    """One of Nightcrew's processes, in the shape of a `Service`."""

    def __init__(self, cluster, *words, process=None):
        self.cluster, self.words = cluster, words
        self.process = process or cluster.spawn(*words)

    def start(self):
        self.process = self.cluster.spawn(*self.words)

    def crash(self):
        assert self.process.poll() is None, f"It died by itself: {self.cluster.output(self.process)[-3000:]}"
        self.cluster.kill(self.process)

    def send_signal(self, number):
        self.process.send_signal(number)


class Chaos:
    def __init__(self, cluster, seed, lease):
        self.chance, self.lease = random.Random(seed), lease
        self.over, self.counts = threading.Event(), Counter()
        self.targets = {
            "worker": [Process(cluster, "worker") for _ in range(3)],
            "beat": [Process(cluster, "beat") for _ in range(2)],
            "web": [Process(cluster, "web", "--port", cluster.port, process=cluster.web)],
            "redis": [cluster.redis],
            "postgres": [cluster.postgres],
        }

    def run(self, seconds_of_load):
        """Each round brings every fault once, in a new order. Faults overlap, but not on one target."""
        deck = [(kind, fault) for kind in self.targets for fault in (self.kill, self.freeze)]
        deck += [
            ("worker", fault) for fault in (self.kill, self.freeze, self.freeze, self.deploy, self.deploy)
        ]
        rounds = itertools.chain.from_iterable(self.chance.sample(deck, len(deck)) for _ in itertools.count())
        latest, longest_gap = {}, 3 + self.lease / 2
        count = round(seconds_of_load / ((1 + longest_gap) / 2))
        with ThreadPoolExecutor(8) as threads:
            for kind, fault in itertools.islice(rounds, count):
                target, seconds = (
                    self.chance.choice(self.targets[kind]),
                    self.chance.uniform(0.1, 2) * self.lease,
                )
                if target in latest:
                    latest[target].result()
                if self.over.wait(self.chance.uniform(1, longest_gap)):
                    break
                self.counts[f"{kind} {fault.__name__}"] += 1
                latest[target] = threads.submit(fault, target, seconds)
            for fault in latest.values():
                fault.result()

    def kill(self, target, seconds):
        target.crash()
        self.over.wait(seconds / 4)
        target.start()

    def freeze(self, target, seconds):
        target.send_signal(signal.SIGSTOP)
        self.over.wait(seconds)
        target.send_signal(signal.SIGCONT)

    def deploy(self, target, seconds):
        old = target.process
        old.terminate()
        target.start()
        try:
            old.wait(2 * self.lease)
        except subprocess.TimeoutExpired:
            target.cluster.kill(old)
