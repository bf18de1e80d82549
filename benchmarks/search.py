"""Indexing a collection, and searching a small and a large one."""

import io
import random
import statistics
import zipfile
from functools import partial
from itertools import accumulate
from urllib.parse import quote

from benchmarks import rig
from benchmarks.growth import timed
from tests.harness.model import use

VOCABULARY, WORDS_A_DOCUMENT, QUERIES = 30_000, 200, 30


def writer(seed):
    """Made-up words, as unevenly frequent as a language's."""
    chance, words = random.Random(seed), [f"w{number}x" for number in range(VOCABULARY)]
    weights = list(accumulate(1 / (number + 10) for number in range(VOCABULARY)))
    return lambda count: " ".join(chance.choices(words, cum_weights=weights, k=count))


def filled(api, count):
    name, write = api.post("collections/", name=f"of-{count}")["name"], writer(1)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(count):
            archive.writestr(f"{number % 100}/{number}.md", write(WORDS_A_DOCUMENT))
    stored = timed(
        partial(api.send, "POST", f"collections/{name}/zip/", content=buffer.getvalue(), timeout=600)
    )
    indexed = timed(partial(api.ended, api.get(f"collections/{name}/index/")["run"], 600))
    rig.report(f"Storing and indexing {count:,} documents", f"{stored:.1f} s and {indexed:.1f} s")
    return name


def searches(cluster, name):
    api = cluster.api
    agent = api.agent(collections=[name])

    def turn(query):
        script = cluster.model.script(use("search_files", query=query))
        assert f"/collections/{name}/" in api.results(api.say(api.chat(agent), script))[-1]

    def request(query):
        assert api.get(f"collections/{name}/search/?query={quote(query)}")["passages"]

    return {"by REST": request, "in a turn": turn}


def main():
    with rig.cluster(NIGHTCREW_WORKSPACE_MB="1000") as cluster:
        cluster.start_worker()
        few, many = (searches(cluster, filled(cluster.api, count)) for count in (2_000, 20_000))
        write = writer(2)
        queries = [write(2 + number % 7) for number in range(QUERIES)]
        for how in few:
            rounds = [(timed(partial(few[how], each)), timed(partial(many[how], each))) for each in queries]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            found = f"{small * 1e3:.0f} to {large * 1e3:.0f} ms"
            rig.report(
                f"A search among 2,000 and 20,000 documents, {how}", found, "2 times", large <= 2 * small
            )
