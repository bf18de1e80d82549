from tests.harness.model import say, use
from tests.harness.processes import is_running, nap
from tests.harness.stack import Stack
from tests.harness.waiting import until


def test_a_command_moves_to_the_background_and_is_not_run_again_after_a_crash():
    with Stack(NIGHTCREW_COMMAND_WAIT_SECONDS=1, NIGHTCREW_LEASE_SECONDS=3) as stack:
        stack.start_web()
        api, worker, child = stack.api, stack.spawn("worker"), nap()
        chat, woken = api.chat(), say("It was lost.")
        command = use("run_command", command=f"echo x >> count; {child}")
        assert (
            "Started shell job"
            in api.results(api.say(chat, stack.model.script(command, say("Wait."), woken)))[0]
        )
        until(lambda: is_running(child))
        stack.kill(worker)
        stack.spawn("worker")
        assert '"code": "lost"' in until(lambda: woken.requests)[0].texts("user")[-1]
        assert (api.download(chat, "count"), is_running(child)) == (b"x\n", False)
