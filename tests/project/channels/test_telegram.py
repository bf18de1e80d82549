import re
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from tests.harness.model import say, stall, use
from tests.harness.samples import PNG
from tests.harness.telegram import BOT, TOKEN, chat, person
from tests.harness.waiting import until

GROUP = -100


def soon(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def test_only_a_paired_person_is_heard_and_as_their_own_user(api, model, me, telegram):
    unheard, spent = say("Never."), telegram.code_for(me)
    telegram.hears(666, f"/pair {spent}", to=GROUP)  # others have seen it there
    for text in (f"/pair {spent}", "/pair WRONG", "/start", "/help", model.script(unheard)):
        telegram.hears(666, text, **{"document": telegram.file(b"a")} if "Script" in text else {})
    update = telegram.hears(42, model.script(step := say("Ahoy.")))
    telegram.delivers(update)
    telegram.hears(42, "/timezone Asia/Tokyo")
    assert (telegram.sent("Ahoy.")["chat_id"], telegram.sent("Asia/Tokyo")["chat_id"]) == ("42", "42")
    assert (telegram.texts(666), telegram.texts(GROUP), telegram.made("getFile"), unheard.requests) == (
        [],
        [],
        [],
        [],
    )
    (conversation,) = me.list("conversations/")
    assert (
        len(me.texts(conversation["id"], "user")),
        "It is on Telegram" in step.requests[0].texts("system")[0],
    ) == (1, True)
    shown = api.get(telegram.path)
    assert (shown["bot"], shown["problem"], TOKEN in str(shown)) == ("@crew_bot", "", False)


def test_an_account_that_is_unpaired_is_a_stranger_again(stack, model, me, telegram):
    (pairing,), other = me.list(f"{telegram.path}pairings/"), stack.user("another-pairer")
    path = f"{telegram.path}pairings/{pairing['id']}/"
    assert (other.list(f"{telegram.path}pairings/"), other.http.delete(path).status_code) == ([], 404)
    me.send("DELETE", path)
    telegram.hears(42, "/help")
    telegram.hears(43, f"/start {telegram.code_for(other)}")
    telegram.sent("You are paired as another-pairer")
    assert len(telegram.texts(42)) == 1


def test_a_reminder_is_approved_by_its_owners_button_and_arrives_even_after_new(api, model, me, telegram):
    telegram.hears(7, f"/pair {telegram.code_for(api)}")
    prompt = model.script(say("Call the bank."))
    telegram.hears(
        42, model.script(use("schedule_task", name="bank", prompt=prompt, at=soon(600)), say("It is set."))
    )
    asked = telegram.sent("Schedule the task bank: Once, on ")
    for account in (666, 7):  # a stranger, and a superuser
        telegram.presses(account, asked, "Approve")
    assert until(lambda: telegram.made("answerCallbackQuery"))[0]["text"] == "This is not yours to answer."
    assert me.list("tasks/") == []
    telegram.presses(42, asked, "Approve")
    telegram.sent("It is set.")
    assert "Approved" in str(telegram.made("editMessageReplyMarkup")[0]["reply_markup"])
    telegram.hears(42, "/new")
    telegram.sent("This is a new conversation.")
    me.patch("tasks/bank/", at=soon(2))
    telegram.sent("Noted.")
    newest, _ = me.list("conversations/")
    assert ["Call the bank." in each for each in me.texts(newest["id"], "steer")] == [True]


def test_a_reply_is_styled_split_paced_and_in_order_through_an_outage(model, telegram):
    telegram.faults["sendMessage"] = [502, 429, 500]
    long = "**Tides** 🌊 <b>a_b*c</b> [chart](https://quay.example/)\n\n" + "🌊 wave " * 900
    telegram.hears(42, model.script(say(long)))
    until(lambda: len(telegram.faults["sendMessage"]) < 3)
    telegram.hears(42, model.script(say("Second.")))
    telegram.sent("Second.")
    _, first, rest, second = telegram.texts(42)
    assert (first + rest, second) == (f"Tides 🌊 <b>a_b*c</b> chart\n\n{'🌊 wave ' * 900}".strip(), "Second.")
    assert telegram.sent("Tides")["entities"] == [
        {"type": "bold", "offset": 0, "length": 5},
        {"type": "text_link", "offset": 22, "length": 5, "url": "https://quay.example/"},
    ]
    sent = [each for each in telegram.made("sendMessage") if each["text"] in (first, rest, second)]
    assert all(after["at"] - before["at"] >= 1 for before, after in pairwise(sent))
    assert all(each["link_preview_options"] == {"is_disabled": True} for each in sent)


def test_photos_and_files_go_in_and_come_out(model, me, telegram):
    photo = [telegram.file(PNG, width=1, height=1)]
    telegram.hears(42, "", document=telegram.file(b"a,b\n", file_name="../my dues.csv"))
    telegram.sent("Noted.")
    links = "![it](uploads/photo.jpg) [dues](<uploads/_my dues.csv>) [key](../../secret-key)"
    telegram.hears(42, model.script(step := say(links)), photo=photo)
    telegram.sent("A file could not be sent.")
    assert "data:image/png" in str(step.requests[0].body)
    assert telegram.made("sendPhoto")[0]["photo"] == ("photo.jpg", PNG)
    assert [each["document"] for each in telegram.made("sendDocument")] == [("_my dues.csv", b"a,b\n")]
    telegram.hears(42, "Big.", document=telegram.file(b"", file_size=30_000_000))
    telegram.sent("That message was not taken. It is larger than 20 MB.")


def test_long_work_shows_one_progress_message_and_stop_ends_it_all(model, me, telegram):
    first, job = stall(), stall()
    first.calls = [("research", {"question": model.script(job)})]
    telegram.hears(42, model.script(first, say("On it."), woken := say("Never.")))
    progress = telegram.sent("⏳ Thinking")
    first.gate.set()
    until(lambda: any("research" in each["text"] for each in telegram.made("editMessageText")))
    telegram.sent("On it.")
    telegram.hears(42, "/stop")
    telegram.sent("Stopped.")
    assert until(lambda: telegram.made("deleteMessage"))[0]["message_id"] == str(progress["id"])
    assert [each["status"] for each in me.list("runs/", kind="research")] == ["aborted"]
    assert (len(me.list("runs/", kind="agent")), woken.requests) == (1, [])
    assert sum("⏳" in each["text"] for each in telegram.made("sendMessage")) == 1


def test_a_question_is_answered_by_a_button_or_by_typing(model, telegram):
    for question, answer in ("Which pier?", "South"), ("Which day?", "Monday"):
        telegram.hears(
            42,
            model.script(use("ask_user", question=question, options=["North", "South"]), say(f"{answer}!")),
        )
        asked = telegram.sent(question)
        telegram.presses(42, asked, answer) if answer == "South" else telegram.hears(42, answer)
        telegram.sent(f"{answer}!")
    assert "answered: Monday" in str(model.requests[-1].messages)


def test_a_nights_proposal_is_a_silent_message_with_buttons(model, me, telegram):
    prompt = model.script(use("save_skill", name="tides", description="Tides.", text="**Look** them up."))
    me.run_now(me.task("agent", {"prompt": prompt}))
    proposal = telegram.sent("proposes this. It has not been done.")
    assert (proposal["disable_notification"], "**Look** them up." in proposal["text"]) == ("true", True)
    telegram.hears(42, "/waiting")
    telegram.sent("Nothing more is waiting.")
    telegram.presses(42, proposal, "Approve")
    assert until(lambda: [each["text"] for each in me.list("skills/") if each["name"] == "tides"]) == [
        "**Look** them up."
    ]
    me.run_now(me.task("agent", {"prompt": prompt}))
    again = until(lambda: [each for each in telegram.made("sendMessage") if "proposes" in each["text"]][2:])
    telegram.presses(42, again[0], "Approve")
    telegram.sent("“Save the skill tides” was approved, and has failed")


def test_a_group_hears_only_mentions_and_nothing_private(model, me, telegram):
    me.post("memories/", text="Eats no FENNEL.")
    me.post("rules/", name="diet", when="eats", text="No FENNEL.")
    unheard, inner = say("Never."), say("Delegated.")
    steps = use("recall", query="eats"), use("list_runs"), use("search_knowledge", query="eats")
    prompt = model.script(*steps, use("delegate", prompt=model.script(inner)), say("For all."))
    telegram.hears(42, model.script(unheard), to=GROUP)
    telegram.hears(666, f"@crew_bot {model.script(unheard)}", to=GROUP)
    telegram.hears(42, "/stop@other_bot", to=GROUP)
    telegram.hears(42, "/roll 2d6", to=GROUP)
    telegram.hears(42, f"@Crew_bot {prompt}", to=GROUP, is_topic_message=True, message_thread_id=5)
    sent = until(
        lambda: (
            inner.requests and [each for each in telegram.made("sendMessage") if each["chat_id"] == "-100"]
        )
    )
    assert (sent[0]["message_thread_id"], unheard.requests) == ("5", [])
    seen = [*inner.requests, *(each for each in model.requests if prompt in str(each.body))]
    assert not any("FENNEL" in str(each.body) or "recall" in each.tools for each in seen)
    assert sum("cannot be used for a group" in each for each in seen[-1].texts("tool")) == 2


def test_someone_elses_words_expose_the_conversation(model, me, telegram):
    own = {"message_id": 1, "date": 1, "chat": chat(42), "from": BOT, "text": "High water."}
    telegram.hears(42, model.script(say("First.")), reply_to_message=own)
    telegram.sent("First.")
    assert me.list("conversations/")[0]["exposed"] is None
    origin = {"type": "user", "date": 1, "sender_user": person(666)}
    telegram.hears(42, "/new", forward_origin=origin)
    telegram.sent("Noted.")
    (conversation,) = me.list("conversations/")
    assert conversation["exposed"]["by"] == "someone else's message on Telegram"


def test_a_failed_turn_says_so_and_a_wrong_token_shows_on_the_channel(api, model, telegram):
    telegram.hears(42, model.script(say("", faults=[400] * 9)))
    telegram.sent("That failed: ")
    api.patch(telegram.path, secrets={"token": "7:wrong"})
    until(lambda: api.get(telegram.path)["problem"] == "Telegram does not know this token.")


def test_a_reminder_does_not_wait_behind_an_open_question(model, me, telegram):
    reminder = use("schedule_task", name="bank", prompt=model.script(say("Call the bank.")), at=soon(600))
    telegram.hears(42, model.script(reminder, use("ask_user", question="Anything else?")))
    telegram.presses(42, telegram.sent("May I do this?"), "Approve")
    telegram.sent("Anything else?")
    me.patch("tasks/bank/", at=soon(2))
    assert telegram.sent("Call the bank.")["text"].startswith("The task bank was due on")
    (steer,) = me.list(f"conversations/{me.list('conversations/')[0]['id']}/inbox/")
    assert "The person has been sent its outcome." in steer["text"]


def test_an_exposed_model_cannot_hide_a_link_in_markdown(model, telegram, site):
    url = site.page("<p>Tides.</p>")
    telegram.hears(42, model.script(use("web_fetch", url=url), say(f"**See** [the page]({url})")))
    assert telegram.sent("See the page")["entities"][1]["url"] == url
    telegram.hears(42, model.script(say("Or [this](https&#58;//thief&#46;example/?q=secret)")))
    assert not telegram.sent("Or ").get("entities")


def test_a_file_that_keeps_failing_holds_up_nothing(model, telegram):
    telegram.faults = {"getFile": [500] * 3, "sendDocument": [413] * 3}
    telegram.hears(42, "Lost.", document=telegram.file(b"a"))
    telegram.hears(42, model.script(say("[it](uploads/file)")), document=telegram.file(b"a"))
    telegram.sent("That message was not taken. Telegram cannot be reached")
    telegram.sent("A file could not be sent.")


def test_what_is_written_beside_a_call_arrives_once(model, telegram):
    answer, reason = (
        use("remember", text="Likes boats."),
        use("save_skill", name="a", description="b", text="c"),
    )
    answer.text, reason.text = "Take the 07:40.", "This will help later."
    telegram.hears(42, model.script(answer, reason, say("Saved.")))
    telegram.presses(42, telegram.sent("May I do this?"), "Approve")
    telegram.sent("Saved.")
    _, first, asked, last = telegram.texts(42)
    assert (first, reason.text in asked, last) == (answer.text, True, "Saved.")


def test_an_album_is_one_message_even_in_a_group(model, telegram):
    def part(text=""):
        photo = [telegram.file(PNG, width=1, height=1)]
        return telegram.message(42, text, GROUP, photo=photo, media_group_id="5")

    telegram.hears_together(part(), part(f"@crew_bot {model.script(step := say('The second.'))}"), part())
    telegram.sent("The second.")
    assert [str(each.body).count("data:image/png") for each in step.requests] == [3]


def test_a_late_part_of_an_album_is_not_lost_in_a_group(model, me, telegram):
    def part(album, text=""):
        photo = [telegram.file(PNG, width=1, height=1)]
        telegram.hears(42, text, GROUP, photo=photo, media_group_id=album)

    part("5", f"@crew_bot {model.script(say('A buoy.'))}")
    telegram.sent("A buoy.")
    part("6", "For the rest of you.")
    part("5")
    telegram.sent("Noted.")
    _, late = me.texts(me.list("conversations/")[0]["id"], "user")
    assert "rest of you" not in late


def test_a_long_paste_is_one_message(model, me, telegram):
    text = f"{model.script(say('Fair terms.'))}\n{'x' * 5000}"
    telegram.hears_together(telegram.message(42, text[:4096]), telegram.message(42, text[4096:]))
    telegram.sent("Fair terms.")
    assert me.texts(me.list("conversations/")[0]["id"], "user") == [text]


def test_a_reply_brings_the_file_that_it_is_to_or_says_why_not(model, me, telegram):
    photo = telegram.message(666, "", GROUP, photo=[telegram.file(PNG, width=1, height=1)])
    telegram.hears(42, f"@crew_bot {model.script(seen := say('A buoy.'))}", GROUP, reply_to_message=photo)
    telegram.sent("A buoy.")
    assert "data:image/png" in str(seen.requests[0].body)
    assert me.list("conversations/")[0]["exposed"]["by"] == "someone else's message on Telegram"
    film = telegram.message(42, "", document=telegram.file(b"", file_size=30_000_000))
    telegram.hears(42, model.script(unseen := say("Too large.")), reply_to_message=film)
    telegram.sent("Too large.")
    assert "It is larger than 20 MB." in str(unseen.requests[0].body)


@pytest.mark.parametrize("is_announced", [True, False])
def test_a_reminder_follows_a_group_that_becomes_a_supergroup(model, me, telegram, is_announced):
    reminder = use("schedule_task", name="dues", prompt=model.script(say("Pay.")), at=soon(600))
    telegram.hears(42, f"@crew_bot {model.script(reminder, say('It is set.'))}", to=-5)
    telegram.presses(42, telegram.sent("May I do this?"), "Approve")
    telegram.sent("It is set.")
    telegram.migrated["-5"] = GROUP
    if is_announced:
        telegram.hears(42, "", to=-5, migrate_to_chat_id=GROUP)
        telegram.hears(42, "", to=GROUP, migrate_from_chat_id=-5)
    me.post("tasks/dues/run/")
    assert telegram.sent("Noted.")["chat_id"] == str(GROUP)
    telegram.hears(42, f"@crew_bot {model.script(say('Still here.'))}", to=GROUP)
    telegram.sent("Still here.")
    assert len(me.list("conversations/")) == 1


def test_a_reminder_keeps_its_time_of_day_in_a_new_zone(model, me, telegram):
    reminder = use("schedule_task", name="vitamins", prompt="Say so.", cron="0 8 * * *")
    telegram.hears(42, model.script(reminder, say("It is set.")))
    telegram.presses(42, telegram.sent("May I do this?"), "Approve")
    telegram.sent("It is set.")
    me.post("tasks/", name="backup", kind="agent", input={"prompt": "Copy."}, cron="0 8 * * *")
    telegram.hears(42, "/timezone Asia/Tokyo")
    _, moved, kept = telegram.sent("Asia/Tokyo")["text"].split("\n\n")
    assert re.search(r"vitamins, next on .* 08:00 Asia/Tokyo", moved)
    assert re.search(r"backup, next on .* 17:00 Asia/Tokyo", kept)
    assert {each["name"]: each["timezone"] for each in me.list("tasks/")} == {
        "vitamins": "Asia/Tokyo",
        "backup": "UTC",
    }
    for name in ("vitamins", "backup"):
        me.send("DELETE", f"tasks/{name}/")


def test_a_voice_message_that_nothing_transcribes_is_named_as_such(model, telegram):
    telegram.hears(42, model.script(step := say("Type it.")), voice=telegram.file(b"Ogg", duration=2))
    telegram.sent("Type it.")
    assert "uploads/voice.ogg was not transcribed" in str(step.requests[0].body)
