import contextlib

import psycopg
from psycopg.rows import namedtuple_row

from tests.harness.services import PgBouncer, PostgreSQL, Redis
from tests.harness.stack import Stack
from tests.harness.waiting import until


class Cluster(Stack):
    """A stack on a PostgreSQL and a Redis of its own, which may be killed."""

    @classmethod
    @contextlib.contextmanager
    def started(cls, fsync=False, pooled=False, **variables):
        with (
            PostgreSQL(fsync) as postgres,
            PgBouncer(postgres) if pooled else contextlib.nullcontext(postgres) as database,
            Redis() as redis,
            cls(DATABASE_URL=database.url, REDIS_URL=redis.url, **variables) as cluster,
        ):
            cluster.postgres, cluster.redis = postgres, redis
            cluster.start_web()
            cluster.api.post(
                "agents/", name="presser", tools=["press_button", "research", "web_fetch", "web_search"]
            )
            yield cluster

    def sql(self, statement, *values):
        with psycopg.connect(self.postgres.url, row_factory=namedtuple_row, autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return None if cursor.description is None else cursor.fetchall()

    def start_worker(self, *words, **variables):
        """Returns once it holds a lease."""
        worker = self.spawn("worker", *words, **variables)
        until(lambda: self.has_lease(worker))
        return worker

    def has_lease(self, worker):
        return self.sql("SELECT id FROM jobs_worker WHERE name LIKE %s", f"%:{worker.pid}")
