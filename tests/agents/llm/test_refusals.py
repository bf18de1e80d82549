"""What providers say when they refuse a request, in their own words, and what is sent next."""

import json

import pytest

from agents import schemas
from agents.llm.providers import adapt, protocol_for
from agents.llm.providers.errors import refusal
from agents.llm.types import Endpoint, Request
from agents.models import Connection, Message
from tests.agents.llm.test_requests import picture, sent_after
from tests.harness.model import Refusal, ScriptedModel, Step, say

GROQ = "Too many images provided. This model supports up to 5 images"


def rate_limit(wait):
    said = f"Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 8600. {wait}"
    return {"type": "error", "error": {"type": "tokens", "code": "rate_limit_exceeded", "message": said}}


@pytest.mark.parametrize(
    ("wait", "seconds"),
    [
        ("Please try again in 15.2s. Visit the page of limits.", 15.2),
        ("Please try again in 450ms.", 0.45),
        ("Please try again in 1m6.5s.", 66.5),
        ("Please retry in 2h3m", 7380),
        ("Please retry after 6 seconds.", 6),
        ("Try again in 2 minutes.", 120),
        ("Please try again in 3 months.", None),
    ],
)
def test_a_wait_is_read_from_the_message(wait, seconds):
    error = refusal(None, rate_limit(wait), {})
    assert (error.kind, error.retry_after) == ("passing", seconds and pytest.approx(seconds))
    assert refusal(429, rate_limit(wait), {"retry-after": "3"}).retry_after == 3


@pytest.mark.parametrize("protocol", ["chat_completions", "responses"])
def test_a_rate_limit_inside_a_stream_is_waited_for(ask, protocol):
    Connection.objects.update(protocol=protocol)
    run = ask(step := Step(chunks=[rate_limit("Please try again in 45s.")]))
    assert (run.status, len(step.requests), run.activity[:12]) == ("waiting", 1, "Waiting 45 s")


def test_azures_refusal_of_chat_completions_switches_to_responses():
    said = (
        "The chatCompletion operation does not work with the specified model, o3-pro. Please choose another."
    )
    error = refusal(400, {"error": {"code": "OperationNotSupported", "message": said}}, {})
    endpoint, known = Endpoint("c", "https://a.openai.azure.com/openai/v1", "o3-pro", "key"), {}
    adapt(endpoint, Request("", [Message(role="user", text="Hi.")]), error, known)
    assert protocol_for(endpoint, known) == "responses"


@pytest.mark.parametrize(
    "said",
    [
        "HTTP 400: Budget 0 is invalid. This model only works in thinking mode.",
        "HTTP 400: Unable to submit request because The model does not support setting thinking_budget to 0",
    ],
)
def test_a_gemini_that_must_think_gets_the_lowest_effort(said):
    assert sent_after("chat_completions", "none", said)["reasoning_effort"] == "low"


def test_geminis_refusal_of_a_format_leaves_only_what_it_knows():
    said = (
        "HTTP 400: * GenerateContentRequest.tools[0].function_declarations[3].parameters.properties[url]"
        ".format: only 'enum' and 'date-time' are supported for STRING type"
    )
    (tool,) = sent_after("chat_completions", "", said)["tools"]
    assert schemas.as_openapi(tool["function"]["parameters"]) == tool["function"]["parameters"]
    given = {"url": {"type": "string", "format": "uri"}, "level": {"type": "integer", "enum": [1, 2]}}
    assert schemas.as_openapi({"properties": given})["properties"] == {
        "url": {"type": "string"},
        "level": {"type": "integer"},
    }


@pytest.mark.parametrize(
    ("said", "most"),
    [
        (GROQ, 5),
        ("Total number of images exceeds the maximum allowed of 8.", 8),
        ("At most 1 image(s) may be provided in one request.", 1),
        (
            "Too many images in request: 12 images provided, but the model supports a maximum of 10 images.",
            10,
        ),
        ("Too many images.", 6),
    ],
)
def test_the_number_of_images_that_a_server_takes_is_learnt(said, most):
    request, known = Request("", [Message(role="user", text="Look.", images=[picture(9, 9)] * 12)]), {}
    adapt(Endpoint("c", "http://server", "m", ""), request, refusal(400, {"message": said}, {}), known)
    assert known == {"max_images": most}


def test_a_rate_limit_on_images_teaches_nothing():
    request = Request("", [Message(role="user", text="Look.", images=[picture(9, 9)] * 12)])
    error = refusal(429, {"message": "Rate limit of 50 images a minute. Try again in 2 seconds."}, {})
    assert adapt(Endpoint("c", "http://server", "m", ""), request, error, {}) is None


def test_a_chat_goes_on_with_its_latest_images(scripted, open_chat, monkeypatch):
    def step_for(messages):
        if json.dumps(messages).count('"type": "image_url"') > 5:
            return Step(faults=[Refusal(400, {"error": {"message": GROQ}})])
        return ScriptedModel.step_for(scripted, messages)

    monkeypatch.setattr(scripted, "step_for", step_for)
    talk, photos = open_chat(tools=[]), [picture(9, height) for height in range(1, 9)]
    runs = [
        talk("Look.", images=photos[:2]),
        talk("More.", images=photos[2:]),
        talk(scripted.script(say("A"))),
    ]
    last = json.dumps(scripted.requests[-1].body)
    assert ([each.status for each in runs], len(scripted.requests)) == (["succeeded"] * 3, 4)
    assert [each["data"] in last for each in photos] == [False] * 3 + [True] * 5
    assert ("2 image(s) left out" in last, "1 image(s) left out" in last) == (True, True)
