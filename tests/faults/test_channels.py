import signal

from tests.harness.model import say
from tests.harness.samples import PNG
from tests.harness.telegram import BOT, Telegram
from tests.harness.waiting import until
from tests.project.channels.conftest import registered


def test_one_worker_listens_and_another_takes_over_with_nothing_lost_or_read_twice(stack, api, model):
    first = stack.start_worker()
    with registered(api, Telegram()) as bot:
        bot.hears(42, f"/pair {bot.code_for(api)}")
        bot.sent("You are paired")
        second = stack.start_worker()
        said = [bot.hears(42, model.script(say("Before.")))]
        bot.sent("Before.")
        until(lambda: not api.list("runs/", status="running"))
        assert bot.conflicts == 0

        stack.kill(first)
        said.append(bot.hears(42, model.script(say("After a kill."))))
        bot.sent("After a kill.")

        second.send_signal(signal.SIGTERM)
        second.wait(60)
        said.append(bot.hears(42, model.script(say("After a restart."))))
        stack.sql("UPDATE project_listener SET cursor = '{}'")  # as if it had died before it could confirm
        bot.updates[:0] = [each | {"update_id": number} for number, each in enumerate(said)]
        stack.start_worker()
        bot.sent("After a restart.")

        assert bot.texts(42)[1:] == ["Before.", "After a kill.", "After a restart."]
        assert len(api.texts(api.list("conversations/")[0]["id"], "user")) == 3


def test_a_part_that_comes_after_a_kill_is_not_skipped_with_those_that_were_read(stack, api):
    first = stack.start_worker()
    with registered(api, Telegram()) as bot:
        bot.hears(42, f"/pair {bot.code_for(api)}")
        bot.sent("You are paired")

        def photo(caption):
            return bot.message(42, caption, photo=[bot.file(PNG, width=1, height=1)], media_group_id="5")

        slow = bot.file(b"Dues.")
        bot.stalled.add(slow["file_id"])
        paste, file = bot.message(42, "x" * 4096, -7), bot.message(42, "@crew_bot Read.", -8, document=slow)
        paste["reply_to_message"] = bot.message(42, "Send it.", -7) | {"from": BOT}
        bot.hears_together(photo("First."), photo("Second."), paste, file)
        until(lambda: bot.stalls)
        stack.kill(first)
        bot.stalled.clear()
        rest = bot.message(42, "@crew_bot The end.", -7, date=paste["date"] + 2)
        bot.hears_together(photo("Third."), rest)
        stack.start_worker()

        def heard():
            return str([api.texts(each["id"], "user") for each in api.list("conversations/")])

        until(lambda: "Third." in heard() and "The end." in heard(), 90)
        assert [heard().count(each) for each in ("First.", "Second.", "x" * 4096, "Read.")] == [1] * 4
