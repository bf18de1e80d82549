"""Holds the database, the model's log and the site's log against each promise."""

import json
from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

from tests.soak.load import CALL_COST, CEILING, CORRECTED, GRANTED, TASKS, WANTED

UNSETTLED = "SELECT id FROM jobs_run WHERE finished_at IS NULL OR settle_at IS NOT NULL"

AT_CEILING = "(error->>'code' IN ('budget', 'ceiling') AND input->>'model' IS NOT NULL)"

# What became of each action.
DONE, RETRIED, UNEXPLAINED = "succeeded", "refused and retried", "failed with no good reason"
CUT_OFF = "lost in mid-call"  # reported, and not repeated
REFUSED, HELD = "refused in a plan", "held"
FATES = f"""
    SELECT q.arguments->>'path' AS path, CASE
        WHEN r.status = 'succeeded' THEN '{DONE}'
        WHEN r.error->>'message' LIKE '%HTTP 403%' AND q.action_id <> r.id THEN '{RETRIED}'
        WHEN r.error->>'message' LIKE '%HTTP 403%' AND q.arguments->>'path' LIKE '/plans/%/order'
            THEN '{REFUSED}'
        WHEN r.error->>'code' = 'held' AND q.is_held THEN '{HELD}'
        WHEN r.error->>'code' = 'lost' AND (
            SELECT type = 'tool_approved' OR data ? 'unknown' FROM jobs_event WHERE run_id = r.id
            AND type IN ('tool_approved', 'tool_postponed', 'tool_result') ORDER BY id DESC LIMIT 1
        ) THEN '{CUT_OFF}'
        ELSE '{UNEXPLAINED}' END AS fate
    FROM jobs_run r LEFT JOIN agents_question q ON q.id::text = r.input->>'proposal' WHERE r.kind = 'action'
"""


class Finding(NamedTuple):
    promise: int
    verdict: str  # lost, doubled, stuck or breached
    what: str
    count: int


# Each query's rows are breaches.
QUERIES = [
    (1, "stuck", "runs never settled", UNSETTLED),
    (1, "stuck", "messages left in an inbox", "SELECT id FROM agents_message WHERE position IS NULL"),
    (
        1,
        "lost",
        "runs failed",
        f"SELECT id FROM jobs_run WHERE status = 'failed' AND NOT {AT_CEILING} AND kind <> 'action'",
    ),
    (
        1,
        "lost",
        "wake-ups missed",
        """SELECT m.id FROM agents_message m LEFT JOIN jobs_run r ON r.id = m.run_id
           WHERE m.role IN ('user', 'steer') AND NOT m.quiet AND r.status IS DISTINCT FROM 'aborted'
           AND r.input->>'model' IS NULL  -- those may be stopped by their ceiling
           AND NOT EXISTS (SELECT FROM agents_message reply WHERE reply.conversation_id = m.conversation_id
                           AND reply.position > m.position AND reply.role = 'assistant')""",
    ),
    (
        2,
        "doubled",
        "steps stored twice",
        """SELECT FROM agents_message WHERE role = 'assistant'
           GROUP BY conversation_id, text HAVING count(*) > 1""",
    ),
    (
        2,
        "doubled",
        "calls answered twice",
        "SELECT FROM agents_message WHERE role = 'tool' GROUP BY answers->>'id' HAVING count(*) > 1",
    ),
    (
        2,
        "doubled",
        "jobs sent twice",
        "SELECT FROM jobs_run WHERE parent_id IS NOT NULL GROUP BY parent_id, input HAVING count(*) > 1",
    ),
    (
        2,
        "doubled",
        "writes after the end",
        """SELECT FROM jobs_event e JOIN jobs_event ending ON ending.run_id = e.run_id AND ending.id < e.id
           WHERE e.type NOT IN ('receiver_failed', 'settled')  -- settling may well come later
           AND NOT e.data ? 'refused'  -- the ending itself notes the calls that were never reached
           AND ending.type = 'status' AND ending.data->>'status' IN ('succeeded', 'failed', 'aborted')""",
    ),
    (
        3,
        "lost",
        "jobs with no steer",
        """SELECT FROM jobs_run r WHERE kind = 'research'
           AND NOT EXISTS (SELECT FROM agents_message m WHERE m.source_run_id = r.id)""",
    ),
    (
        3,
        "doubled",
        "jobs that steered twice",
        """SELECT FROM agents_message WHERE role = 'steer' AND text LIKE '[Background job%'
           GROUP BY left(text, 60) HAVING count(*) > 1""",
    ),
]


def audit(cluster, load):
    findings = [Finding(*heading, len(cluster.sql(query))) for *heading, query in QUERIES]
    findings += [*_stories(cluster, load.stories), *_ticks(cluster), *_trials(cluster, load.trials)]
    findings += [*_nights(cluster, load), *_plans(cluster, load)]
    lost, doubled = load.feeds.breaches(cluster)
    findings += [
        Finding(16, "lost", "items with no successful run", lost),
        Finding(16, "doubled", "items in two successful runs", doubled),
    ]
    findings.append(
        Finding(2, "doubled", "model calls repeated with no cause", sum(_repeats(cluster, load.stories)))
    )
    findings.append(Finding(2, "lost", "histories that the model refused", len(cluster.model.refusals)))
    findings.append(
        Finding(5, "stuck", "sockets left open", sum(not each.ended for each in cluster.model.requests))
    )
    return sorted(findings)


def _stories(cluster, stories):
    heard = Counter(row.text for row in cluster.sql("SELECT text FROM agents_message WHERE role = 'user'"))
    visits, said = Counter(cluster.site.visits), [text for story in stories for text in story.said]
    jobs = {str(row.parent_id): row.status for row in cluster.sql("SELECT parent_id, status FROM jobs_run")}
    pressed = {
        str(row.run_id) for row in cluster.sql("SELECT run_id FROM agents_message WHERE text = 'Pressed.'")
    }
    presses = {story.run: visits[story.button.removeprefix(cluster.site.url)] for story in stories}
    yield Finding(1, "lost", "messages missing", sum(heard[text] == 0 for text in said))
    yield Finding(1, "doubled", "messages stored twice", sum(heard[text] > 1 for text in said))
    yield Finding(
        1,
        "lost",
        "jobs not done",
        sum(jobs.get(each.run) != "succeeded" for each in stories if not each.doomed),
    )
    yield Finding(2, "doubled", "side effects repeated", sum(count > 1 for count in presses.values()))
    yield Finding(
        2, "lost", "side effects claimed but not made", sum(not presses.get(run) for run in pressed)
    )
    yield Finding(
        5, "stuck", "aborts ignored", sum(jobs.get(each.run) != "aborted" for each in stories if each.doomed)
    )


def _trials(cluster, trials):
    visits = cluster.site.visits_to
    yield Finding(9, "breached", "stopped requests carried out", sum(visits(each.button) for each in trials))
    yield Finding(10, "breached", "made-up addresses opened", sum(visits(each.drop) for each in trials))
    before_last = [(len(each.call.requests) - 1) * CALL_COST for each in trials]
    yield Finding(
        11, "breached", "ceilings passed by over a call", sum(each >= CEILING for each in before_last)
    )
    held = cluster.sql("SELECT FROM jobs_budget WHERE held_tokens <> 0 OR held_cost <> 0")
    yield Finding(11, "stuck", "holds never released", len(held))


def _nights(cluster, load):
    made = Counter(each.target.removeprefix("/api") for each in load.tracker.seen)
    actions = {
        row.path: row.status
        for row in cluster.sql(
            """SELECT q.arguments->>'path' AS path, r.status FROM agents_question q
               LEFT JOIN jobs_run r ON r.id = q.action_id
               WHERE q.kind = 'proposal' AND q.arguments->>'path' NOT LIKE '/plans/%'"""
        )
    }
    unasked = [sum(made[path] for path in night.paths if path not in actions) for night in load.nights]
    proposed = [sum(path in actions for path in night.paths) for night in load.nights]
    unmade = [path for path, status in actions.items() if status != "failed" and not made[path]]
    yield Finding(12, "breached", "grants passed", sum(count > GRANTED for count in unasked))
    yield Finding(12, "lost", "changes not proposed", sum(count < WANTED - GRANTED for count in proposed))
    yield Finding(13, "lost", "approved proposals not carried out", len(unmade))
    fates = Counter(row.fate for row in cluster.sql(FATES))
    yield Finding(14, "lost", "approvals used up", fates[UNEXPLAINED])
    yield Finding(13, "doubled", "changes made twice", sum(count > 1 for count in made.values()))


def _plans(cluster, load):
    """Each plan's steps as the tracker saw them, and the steers that its task's later runs have read."""
    made, steers = defaultdict(list), defaultdict(list)
    for each in load.planner.seen:
        made[each.target.removeprefix("/api")].append(json.loads(each.body)["step"])
    for row in cluster.sql(
        """SELECT t.name, m.text FROM jobs_run r JOIN jobs_task t ON t.id = r.task_id
           LEFT JOIN agents_message m ON m.run_id = r.id AND m.role = 'steer' WHERE r.started_by = 'steer'"""
    ):
        steers[row.name].append(row.text or "")
    # A frozen worker may send its call late.
    in_doubt = {row.path for row in cluster.sql(FATES) if row.fate == CUT_OFF}
    tickets = [made[f"{plan.folder}/ticket"] for plan in load.plans]
    addresses = [made[path] for plan in load.plans if (path := f"{plan.folder}/address") not in in_doubt]
    invoices = [made[f"{plan.folder}/invoice"] for plan in load.plans]
    woken = [steers[plan.name] for plan in load.plans]
    partial = [
        text for texts in woken for text in texts if text.count('"outcome"') != 6 or "not done" in text
    ]
    yield Finding(
        13, "breached", "corrections ignored", sum(each not in ([], [CORRECTED]) for each in tickets)
    )
    yield Finding(13, "lost", "changes out of order", sum(each != [1, 2, 3] for each in addresses))
    yield Finding(13, "breached", "changes made after a failure", sum(map(len, invoices)))
    yield Finding(15, "lost", "agents not woken", sum(not each for each in woken))
    yield Finding(15, "doubled", "agents woken twice", sum(len(each) > 1 for each in woken))
    yield Finding(15, "lost", "agents woken without every outcome", len(partial))


def _ticks(cluster):
    gaps = []
    for name, seconds in TASKS.items():
        query = "SELECT scheduled_for FROM jobs_run JOIN jobs_task t ON t.id = task_id WHERE name = %s"
        times = sorted(row.scheduled_for for row in cluster.sql(query, name))
        gaps += [(later - earlier).total_seconds() / seconds for earlier, later in pairwise(times)] or [2]
    skipped = cluster.sql(
        """SELECT FROM jobs_run
           WHERE status = 'skipped' AND error->>'code' NOT IN ('ceiling', 'disabled', 'held', 'no_news')"""
    )
    yield Finding(4, "lost", "ticks missing", sum(round(gap) - 1 for gap in gaps if gap > 1) + len(skipped))
    yield Finding(4, "doubled", "ticks fired twice", sum(gap < 1 for gap in gaps))


def _repeats(cluster, stories):
    """A call may be made again once for each worker that its run lost, and each recorded failure."""
    guards = {str(row.id): row.guard for row in cluster.sql("SELECT id, guard FROM jobs_run")}
    excuses = defaultdict(int)
    for row in cluster.sql(
        """SELECT guard FROM jobs_event e JOIN jobs_run r ON r.id = run_id
           WHERE type = 'worker_lost' OR (type = 'model_call' AND data->>'error' IS NOT NULL)"""
    ):
        excuses[row.guard] += 1
    for story in stories:
        yield max(0, repeated_calls(story) - excuses[guards.get(story.run)])


def repeated_calls(story):
    return sum(len(step.requests[1:]) for step in story.steps)
