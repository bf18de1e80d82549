import pytest
from aiohttp import web

from tests.harness.model import say, stall, use
from tests.harness.tracker import Tracker
from tests.harness.waiting import until


def told(step):
    return until(lambda: step.requests)[0].texts("user")[-1]


def test_a_direct_message_is_read_once_and_answered_in_rich_text(model, me, slack):
    unheard = say("Never.")
    slack.hears("U666", model.script(unheard))
    slack.hears("U1", model.script(unheard), bot_id="B1")
    slack.faults["chat.postMessage"] = [
        web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "1"}),
        web.json_response({"ok": False, "error": "rate_limited"}),
        web.Response(status=503, text="<html>"),
    ]
    prompt = model.script(say("**Ahoy** <!channel> a_b\n\n```\nls\n```"))
    event = slack.hears("U1", f"{prompt}\n1 &lt; 2 <https://quay.example/a|quay.example/a>")
    slack.delivers("events_api", {"event": event})
    sent = slack.sent("Ahoy")
    section, code = sent["blocks"][0]["elements"]
    assert section["elements"][:2] == [
        {"type": "text", "text": "Ahoy", "style": {"bold": True}},
        {"type": "text", "text": " <!channel> a_b"},
    ]
    assert (code["type"], "&lt;!channel&gt;" in sent["text"], sent["unfurl_links"]) == (
        "rich_text_preformatted",
        True,
        False,
    )
    (conversation,) = me.list("conversations/")
    assert (me.texts(conversation["id"], "user"), unheard.requests) == (
        [f"{prompt}\n1 < 2 https://quay.example/a"],
        [],
    )


def test_each_thread_is_a_conversation_whose_buttons_only_its_owner_can_press(stack, model, me, slack):
    slack.command("U2", "/pair", slack.code_for(stack.user("slack-colleague")))
    slack.sent("You are paired as slack-colleague")
    prompt = model.script(
        use("ask_user", question="Which pier?", options=["North", "South"]), say("South it is.")
    )
    mention = slack.hears("U1", f"<@UBOT> {prompt}", channel="C1")
    asked = slack.sent("Which pier?")
    slack.presses("U2", asked, "North")
    assert (asked["thread_ts"], until(lambda: slack.made("chat.postEphemeral"))[0]["user"]) == (
        mention["ts"],
        "U2",
    )
    slack.presses("U1", asked, "South")
    assert slack.sent("South it is.")["thread_ts"] == mention["ts"]
    assert [
        each["type"]
        for each in next(each for each in slack.made("chat.update") if each["ts"] == asked["ts"])["blocks"]
    ] == ["rich_text", "context"]
    other = slack.hears("U1", f"<@UBOT> {model.script(wait := stall())}", channel="C1")
    until(lambda: wait.requests)
    slack.hears("U1", "<@UBOT> /stop", channel="C1", thread_ts=other["ts"])
    assert (slack.sent("Stopped.")["thread_ts"], len(me.list("conversations/"))) == (other["ts"], 2)


def test_files_go_both_ways_and_the_token_goes_only_to_slack(model, slack):
    def shares(url, text):
        file = {"name": "dues.csv", "user": "U1", "url_private_download": url}
        slack.hears("U1", text, subtype="file_share", files=[file])

    slack.files["dues"] = b"a,b\n"
    shares(f"{slack.url}/files/dues", model.script(say("Here: [dues](uploads/dues.csv)")))
    completed = until(lambda: slack.made("files.completeUploadExternal"))
    assert (slack.uploads, completed[0]["channel_id"]) == ([b"a,b\n"], "DU1")
    with Tracker() as elsewhere:
        shares(f"{elsewhere.url}/dues", "This too.")
        slack.sent("It is not stored in Slack.")
        assert elsewhere.seen == []


@pytest.mark.parametrize("expired", [0, 1])
def test_it_connects_again_when_slack_asks_even_if_an_address_has_expired(model, slack, expired):
    old, slack.socket = slack.socket, None
    slack.faults["apps.connections.open"] = [
        web.json_response({"ok": True, "url": f"ws://{slack.host}/old"})
    ] * expired
    slack.call(old.send_json({"type": "disconnect", "reason": "refresh_requested"}))
    slack.hears("U1", model.script(say("Still here.")))
    assert slack.sent("Still here.")["channel"] == "DU1"


def test_a_reply_in_the_bots_thread_answers_its_question(model, me, slack):
    slack.hears("U1", model.script(use("ask_user", question="Which day?"), step := say("Monday it is.")))
    slack.hears("U1", "Monday", thread_ts=slack.sent("Which day?")["ts"], parent_user_id="UBOT")
    slack.sent("Monday it is.")
    assert ("answered: Monday" in str(step.requests[0].messages), len(me.list("conversations/"))) == (True, 1)


def test_a_reply_in_the_thread_of_a_tasks_question_answers_it(model, me, slack):
    prompt = model.script(use("ask_user", question="Which berth?"), step := say("Booked."))
    me.post(f"tasks/{me.task('agent', {'prompt': prompt}, may_ask=True)}/run/")
    slack.hears("U1", "East mole", thread_ts=slack.sent("Which berth?")["ts"], parent_user_id="UBOT")
    slack.sent("Answered.")
    assert "answered: East mole" in str(until(lambda: step.requests)[0].messages)


def test_a_command_is_answered_where_the_bot_cannot_post(stack, slack):
    slack.command("U3", "/pair", slack.code_for(stack.user("slack-outsider")), channel="COUTSIDE")
    slack.command("U3", "/stop", channel="COUTSIDE")
    _, welcome, stopped = until(lambda: slack.responses[2:] and slack.responses)
    assert (welcome["text"][:32], stopped["text"]) == (
        "You are paired as slack-outsider",
        "Nothing is running.",
    )
    assert {(each["response_type"], each["token"]) for each in slack.responses} == {("ephemeral", None)}
    assert slack.sent("slack-outsider")["channel"] == "DU3"


def test_a_pasted_table_reaches_the_agent(model, slack):
    link = {"type": "link", "text": "Mole", "url": "https://quay.example/"}
    rich = {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [link]}]}
    rows = [[{"type": "raw_text", "text": "Berth"}, {"type": "raw_text", "text": "A|B"}], [rich, None]]
    table = {"fallback": "[no preview available]", "blocks": [{"type": "table", "rows": rows}]}
    slack.hears("U1", model.script(step := say("Read.")), attachments=[table])
    assert "| Berth | A\\|B |\n| --- | --- |\n| Mole (https://quay.example/) |  |" in told(step)


def test_files_that_are_stored_elsewhere_do_not_lose_the_message(model, me, slack):
    slack.files["dues"] = b"a,b\n"
    slack.details["F2"] = {"name": "dues.csv", "user": "U1", "url_private": f"{slack.url}/files/dues"}
    files = [
        {
            "id": "F1",
            "name": "Plan",
            "user": "U1",
            "is_external": True,
            "url_private": "https://drive.example/p",
        },
        *({"id": id, "file_access": "check_file_info", "user": ""} for id in ("F2", "F3")),
    ]
    slack.hears("U1", model.script(step := say("Read.")), subtype="file_share", files=files)
    for words in ("Plan: https://drive.example/p", "uploads/dues.csv", "Slack does not let the app read it."):
        assert words in told(step)
