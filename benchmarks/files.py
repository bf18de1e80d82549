"""Listing a large workspace, and reading parts of a large file."""

import statistics
import threading
import time
from functools import partial

from benchmarks import rig
from benchmarks.growth import timed
from tests.harness.model import use, use_all

ROUNDS = 3


def listings(cluster, count):
    """The ways to list this many files in one folder, which is the worst case."""
    from django.contrib.auth.models import User
    from django.test import Client

    from agents.models import Conversation
    from jobs.files.workspace import CLOCK_STEP

    api, browser = cluster.api, Client(SERVER_NAME="localhost")
    browser.force_login(User.objects.get(username="root"))
    root = Conversation.objects.get(pk=(chat := api.chat())).files.made()
    for number in range(count):
        (root / f"{number}.txt").touch()
    time.sleep(CLOCK_STEP)

    def pages(limit):
        found, path = [], f"conversations/{chat}/files/?limit={limit}"
        while path:
            page = api.get(path)
            found += page["results"]
            path = page["next"] and page["next"].partition("/api/v1/")[2]
        assert len(found) == count

    def console():
        assert browser.get(f"/admin/agents/conversation/{chat}/change/").status_code == 200

    def tool():
        assert "left out" in api.results(api.say(chat, cluster.model.script(use("list_files"))))[-1]

    actions = {f"the API's pages of {limit:,}": partial(pages, limit) for limit in (100, 1000)}
    return actions | {"the console": console, "a turn with list_files": tool}


def reading(cluster, worker, encoding):
    """The most that the worker's memory grows by, in MB."""
    from agents.models import Conversation

    api, line = cluster.api, "Grüße aus dem Hafen, schöne Möwen\n".encode(encoding)
    root = Conversation.objects.get(pk=(chat := api.chat())).files.made()
    (root / "small").write_bytes(line * 10_000)
    (root / "large").write_bytes(line * (90_000_000 // len(line)))

    def read(path):
        calls = (use("read_file", path=path, offset=1000 * number) for number in range(8))
        assert all(
            "Möwen" in each for each in api.results(api.say(chat, cluster.model.script(use_all(*calls))))
        )

    def watch():
        while not done.wait(0.01):
            sizes.append(rig.megabytes(worker))

    read("small")
    sizes, done = [rig.megabytes(worker)], threading.Event()
    threading.Thread(target=watch, daemon=True).start()
    read("large")
    done.set()
    return max(sizes) - sizes[0]


def main():
    with rig.cluster() as cluster:
        rig.join(cluster)
        worker = cluster.start_worker()
        for encoding in ("utf-8", "cp1252"):
            more = reading(cluster, worker, encoding)
            rig.report(f"Eight reads of 90 MB in {encoding}", f"{more:.0f} MB more", "30 MB", more <= 30)
        few, many = listings(cluster, 2000), listings(cluster, 20_000)
        for name in few:
            rounds = [(timed(few[name]), timed(many[name])) for _ in range(ROUNDS)]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            found = f"{small * 1e3:.0f} to {large * 1e3:.0f} ms"
            rig.report(f"Listing 2,000 and 20,000 files, {name}", found, "12 times", large <= 12 * small)
