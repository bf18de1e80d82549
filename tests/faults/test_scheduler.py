import json

from tests.harness.waiting import until


def test_workers_report_a_killed_beat_once_and_its_return(stack, api, site):
    def told():
        return [json.loads(body) for _, body in site.posts[hook]]

    hook, ping = site.page("ok"), site.page("ok")
    stack.sql("DELETE FROM jobs_beat")
    beat = stack.spawn("beat")
    until(lambda: stack.sql("SELECT name FROM jobs_beat"))
    for name in ("first", "second"):
        api.post("tasks/", name=name, kind="errand", cron="0 0 29 2 *", deliver=[{"url": hook}])
    for _ in range(2):
        stack.start_worker(NIGHTCREW_PING_URL=ping)
    until(lambda: site.visits_to(ping))

    stack.kill(beat)
    stack.sql("UPDATE jobs_beat SET seen_at = seen_at - interval '35 s'")  # to save waiting for that
    until(told)
    stack.spawn("beat")
    until(lambda: told()[1:])
    assert [each["type"] for each in told()] == ["task.overdue", "task.recovered"]
    assert told()[0]["data"]["error"]["message"].endswith("is started: first, second.")
    assert stack.sql("SELECT count(*) FROM jobs_run WHERE kind = 'webhook'")[0].count == 2
    assert ping not in stack.output()
