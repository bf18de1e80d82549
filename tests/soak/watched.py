"""The soak's watched feeds, whose entries come in bursts and soon drop off, and their audit."""

import threading
from collections import Counter

from tests.harness.feeds import feed

SHOWN = 20  # entries, as a feed keeps only its newest
OPTIONS = {"together": ({}, "skip"), "each": ({"each": True}, "allow")}


class Feeds:
    def __init__(self, cluster):
        self.site, self.titles, self.lock = cluster.site, [], threading.Lock()
        url = self._show()
        for name, (options, overlap) in OPTIONS.items():
            fields = {
                "cron": "* * * * * */2",
                "catch_up": "all",
                "overlap": overlap,
                "watch": {"feed": url, **options},
            }
            cluster.api.post(
                "tasks/", name=f"watch-{name}", kind="agent", input={"prompt": "Read."}, **fields
            )
        self.names = [f"watch-{name}" for name in OPTIONS]

    def publish(self, count):
        with self.lock:
            self.titles += [f"entry-{len(self.titles) + each}" for each in range(count)]
            self._show()

    def _show(self):
        newest = reversed(self.titles[-SHOWN:])
        return self.site.page(
            feed(*((each, each) for each in newest)), path="/feed", kind="application/rss+xml"
        )

    def are_dealt_with(self, cluster):
        """Whether each task has seen the last entry, and has none left."""
        seen = cluster.sql("SELECT id FROM jobs_watchitem WHERE title = %s", self.titles[-1])
        left = cluster.sql("SELECT id FROM jobs_watchitem WHERE status NOT IN ('done', 'skipped')")
        return len(seen) == len(self.names) and not left

    def breaches(self, cluster):
        """Count the items that were seen but not handed over, and those that were handed over twice."""
        seen = cluster.sql("SELECT task_id, title FROM jobs_watchitem WHERE status <> 'skipped'")
        given = Counter(
            cluster.sql(
                """SELECT task_id, item->>'title' AS title
                   FROM jobs_run, jsonb_array_elements(context->'items') item
                   WHERE status = 'succeeded'"""
            )
        )
        tasks = cluster.sql("SELECT id FROM jobs_task WHERE watch IS NOT NULL")
        wanted = {*seen, *((task.id, title) for task in tasks for title in self.titles[-SHOWN:])}
        return sum(given[each] == 0 for each in wanted), sum(count > 1 for count in given.values())
