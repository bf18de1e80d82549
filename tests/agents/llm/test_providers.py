"""How servers differ. The shapes come from their documentation and their users' bug reports."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.llm import providers
from agents.llm.providers import quirks
from agents.llm.providers.chat_completions import body_for
from agents.llm.providers.chat_stream import ThinkTags
from agents.llm.providers.errors import ProviderError
from agents.llm.providers.history import arguments_of, content_of
from agents.llm.providers.http import Events
from agents.llm.types import Endpoint, Reply, Request
from agents.models import Message
from agents.models.choice import Tuning
from agents.models.message import FROM_THE_SYSTEM
from jobs.models.budget import Usage
from tests.harness.in_process import hang_up
from tests.harness.model import Refusal, ScriptedModel, Step


@pytest.fixture(scope="module")
def complete():
    with ScriptedModel() as server:

        def complete(step, protocol="chat_completions"):
            endpoint = Endpoint("c", server.url, "m", "sk-secret", protocol=protocol)
            request, reply = Request("Be brief.", [Message(role="user", text=server.script(step))]), Reply()
            call = providers.complete(endpoint, request, {}, reply)
            server.call(call)
            return reply

        yield complete
        server.call(hang_up())


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def call(name=None, arguments=None, **rest):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **rest}]}


def replayed(reply, model="m", known=()):
    opaque = reply.opaque | {"by": "c/m"}
    message = Message(
        role="assistant", text=reply.text, calls=reply.calls, reasoning=reply.reasoning, opaque=opaque
    )
    return body_for(Endpoint("c", "http://server", model, ""), Request("", [message]), dict.fromkeys(known))[
        "messages"
    ][1]


TWO_CALLS = {
    "openai: interleaved fragments": [
        *(call("a", "", index=0, id="1"), call("b", "", index=1, id="2")),
        *(call(None, '{"n":', index=0), call(None, "{}", index=1), call(None, " 1}", index=0)),
    ],
    "ollama: always index 0": [call("a", '{"n": 1}', index=0, id="1"), call("b", "{}", index=0, id="2")],
    "gemini: no index and no id": [call("a", '{"n":', id=""), call(None, " 1}"), call("b", "{}", id="")],
    "the name in every fragment": [
        call("a", '{"n":', index=0, id="1"),
        call("a", " 1}", index=0, id="1"),
        call("b", "{}", index=1),
    ],
    "arguments as an object": [call("a", {"n": 1}, index=0), call("b", "{}", index=1)],
}


@pytest.mark.parametrize("server", TWO_CALLS)
def test_tool_calls_are_put_together(complete, server):
    reply = complete(Step(deltas=TWO_CALLS[server], finish="stop"))
    assert [(each["tool"], each["arguments"]) for each in reply.calls] == [("a", '{"n": 1}'), ("b", "{}")]


REASONING = {
    "deepseek, llama.cpp": [{"reasoning_content": "Hm.", "content": None}, {"content": "Yes."}],
    "ollama, vllm, groq": [{"reasoning": "Hm.", "content": ""}, {"content": "Yes."}],
    "both names at once": [{"reasoning": "Hm.", "reasoning_content": "Hm."}, {"content": "Yes."}],
    "tags in the text": [{"content": "<thi"}, {"content": "nk>Hm.</th"}, {"content": "ink>\n\nYes."}],
    "only the closing tag": [{"content": "Hm.</think>\n\n"}, {"content": "Yes."}],
    "gemini's thoughts": [{"content": "<thought>Hm.</thought>Yes."}],
    "mistral's parts": [
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]},
        {"content": [{"type": "text", "text": "Yes."}]},
    ],
}


@pytest.mark.parametrize("server", REASONING)
def test_reasoning_never_reaches_the_answer(complete, server):
    reply = complete(Step(deltas=REASONING[server]))
    assert (reply.reasoning, reply.text) == ("Hm.", "Yes.")


@given(
    st.sampled_from(["", "<think>a < b</think> "]),
    st.sampled_from(["<b>x", "Use <think> and </think>\n", "<"]),
    st.integers(1, 9),
)
def test_tags_are_found_however_the_text_is_cut_and_only_at_its_start(thought, answer, size):
    tags = ThinkTags(reply := Reply())
    for start in range(0, len(thought + answer), size):
        tags.add((thought + answer)[start : start + size])
    tags.end()
    assert (reply.reasoning, reply.text) == ("a < b" if thought else "", answer)


COUNTS = {"prompt_tokens": 100, "completion_tokens": 10}
UPSTREAM = {"upstream_inference_cost": 2}
USAGE = {
    "azure": (
        [{"choices": [], "prompt_filter_results": []}, {"choices": [{}], "usage": COUNTS}],
        Usage(100, 10),
    ),
    "deepseek": ([{"usage": COUNTS | {"prompt_cache_hit_tokens": 64}}], Usage(100, 10, 64)),
    "groq": ([{"x_groq": {"usage": COUNTS}}], Usage(100, 10)),
    "gemini": (
        [{"usage": {"prompt_tokens": 100}}, {"usage": COUNTS | {"total_tokens": 150}}],
        Usage(100, 50),
    ),
    "vllm": ([{"usage": COUNTS | {"prompt_tokens_details": None}}, {"usage": None}], Usage(100, 10)),
    "openai's cache writes": (
        [{"usage": COUNTS | {"prompt_tokens_details": {"cached_tokens": 5, "cache_write_tokens": 80}}}],
        Usage(100, 10, 5, None, 80),
    ),
    "openrouter": (
        [{"usage": COUNTS | {"cost": 0.25, "cost_details": UPSTREAM}}],
        Usage(100, 10, 0, Decimal("0.25")),
    ),
    "openrouter with one's own key": (
        [{"usage": COUNTS | {"cost": 0.25, "is_byok": True, "cost_details": UPSTREAM}}],
        Usage(100, 10, 0, Decimal("2.25")),
    ),
    "perplexity": ([{"usage": COUNTS | {"cost": {"total_cost": 1}}}], Usage(100, 10)),
    "none at all": ([], None),
}


@pytest.mark.parametrize("server", USAGE)
def test_usage_is_found(complete, server):
    chunks, expected = USAGE[server]
    assert complete(Step(chunks=[chunk("stop", content="Yes."), *chunks])).usage == expected


def error(message, status=400, **more):
    return Refusal(status, {"error": {"message": message, **more}})


GEMINI_QUOTA = {"code": 429, "message": "You exceeded your current quota", "details": [{"retryDelay": "37s"}]}
REFUSALS = {
    "openai overflow": (error("Too long.", code="context_length_exceeded"), "overflow"),
    "openai input limit": (error("Input tokens exceed the configured limit of 272000 tokens"), "overflow"),
    "vllm overflow": (
        Refusal(400, {"message": "The prompt is longer than the maximum model length"}),
        "overflow",
    ),
    "llama.cpp overflow": (error("request (5000 tokens) exceeds the available context size"), "overflow"),
    "ollama overflow": (Refusal(400, {"error": "prompt too long; exceeded by 9 tokens"}), "overflow"),
    "gemini overflow": (
        Refusal(400, [error("The input token count (9) exceeds the maximum").body]),
        "overflow",
    ),
    "groq overflow": (error("Please reduce the length of the messages or completion."), "overflow"),
    "anthropic overflow": (error("prompt is too long: 213462 tokens > 200000 maximum"), "overflow"),
    "openrouter upstream": (
        error("Provider returned error", metadata={"raw": "exceeds the context window"}),
        "overflow",
    ),
    "openai over a minute's tokens": (
        error("Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 41000.", 429),
        "overflow",
    ),
    "openai rate": (
        error("Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000.", 429),
        "passing",
    ),
    "openrouter in a 200": (error("Upstream is down.", 200, code=502), "passing"),
    "openrouter credit": (error("Insufficient credits.", 402), "refused"),
    "openai quota": (error("You exceeded your current quota", 429, code="insufficient_quota"), "refused"),
    "gemini per minute": (Refusal(429, [{"error": GEMINI_QUOTA}]), "passing"),
    "gemini key": (error("API key not valid. Please pass a valid API key."), "key"),
    "groq broken call": (error("Failed to call a function.", code="tool_use_failed"), "passing"),
    "azure filter": (error("The prompt was filtered.", code="content_filter"), "refused"),
    "a proxy": (Refusal(502, "Bad gateway for sk-secret"), "passing"),
}


def failure(complete, step, protocol="chat_completions"):
    with pytest.raises(ProviderError) as caught:
        complete(step, protocol)
    assert "sk-secret" not in str(caught.value)
    return caught.value


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_is_understood(complete, case):
    refusal, kind = REFUSALS[case]
    assert failure(complete, Step(faults=[refusal])).kind == kind


def test_a_wait_is_read_in_every_form(complete):
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    refusals = [Refusal(429, {}, {"retry-after": "7"}), Refusal(429, {}, {"retry-after-ms": "1500"})]
    refusals += [REFUSALS["gemini per minute"][0], Refusal(503, {}, {"retry-after": date})]
    waits = [failure(complete, Step(faults=[each])).retry_after for each in refusals]
    assert waits == [7, 1.5, 37, pytest.approx(3600, rel=0.1)]


@pytest.mark.parametrize(
    ("protocol", "step", "kind"),
    [
        ("chat_completions", {"finish": "error"}, "passing"),
        ("chat_completions", {"finish": "insufficient_system_resource"}, "passing"),
        ("chat_completions", {"finish": "content_filter"}, "no_answer"),
        ("chat_completions", {"finish": "function_call_filter: MALFORMED_FUNCTION_CALL"}, "no_answer"),
        ("chat_completions", {"finish": "content_filter: RECITATION"}, "no_answer"),
        ("chat_completions", {"chunks": [error("maximum context length is 9", code=400).body]}, "overflow"),
        ("responses", {"faults": ["error"]}, "passing"),
        ("responses", {"faults": ["eof"]}, "passing"),
        ("responses", {"finish": "content_filter"}, "no_answer"),
        ("responses", {"chunks": [{"type": "response.refusal.delta", "delta": "No."}]}, "no_answer"),
        ("responses", {"chunks": [{"type": "error", "code": "context_length_exceeded"}]}, "overflow"),
        ("responses", {"chunks": [{"type": "error", "code": "invalid_prompt"}]}, "refused"),
        ("anthropic", {"faults": ["error"]}, "passing"),
        ("anthropic", {"faults": ["eof"]}, "passing"),
        ("anthropic", {"faults": [401]}, "key"),
        ("anthropic", {"faults": [529]}, "passing"),
        ("anthropic", {"finish": "refusal"}, "no_answer"),
        ("anthropic", {"finish": "model_context_window_exceeded"}, "overflow"),
    ],
)
def test_a_stream_that_does_not_end_well_is_a_failure(complete, protocol, step, kind):
    assert failure(complete, Step("Half", **step), protocol).kind == kind


SIGNATURE = {"google": {"thought_signature": "SIG"}}


def test_geminis_signature_goes_back_on_its_call_and_to_no_other_model(complete):
    reply = complete(
        Step(deltas=[call("a", "{}", id="1"), call(extra_content=SIGNATURE), call("b", "{}", id="2")])
    )
    assert [each.get("extra_content") for each in replayed(reply)["tool_calls"]] == [SIGNATURE, None]
    assert "SIG" not in str(replayed(reply, "other"))
    assert "skip_thought_signature_validator" in str(replayed(reply, "other", ["unsigned_calls"]))


def test_openrouters_fragments_go_back_whole(complete):
    block, sealed = (
        {"type": "reasoning.text", "index": 0},
        {"type": "reasoning.encrypted", "data": "X", "index": 0},
    )
    fragments = [
        block | {"text": "Let"},
        block | {"text": " me"},
        block | {"signature": "SIG"},
        sealed,
        sealed,
    ]
    reply = complete(
        Step(deltas=[*({"reasoning_details": [each]} for each in fragments), {"content": "Yes."}])
    )
    assert replayed(reply)["reasoning_details"] == [
        block | {"text": "Let me", "signature": "SIG"},
        sealed,
        sealed,
    ]


def test_deepseeks_reasoning_goes_back_and_groqs_does_not(complete):
    deepseek, groq = (
        complete(Step(deltas=[{name: "Hm."}, call("a", "{}")])) for name in ("reasoning_content", "reasoning")
    )
    assert (replayed(deepseek)["reasoning_content"], "Hm." in str(replayed(groq))) == ("Hm.", False)
    assert "Hm." not in str(replayed(deepseek, known=["no_replay"]))


@pytest.mark.parametrize(
    ("refusal", "gone", "come"),
    [
        (
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
            "'max_tokens'",
            "max_completion_tokens",
        ),
        ("Unrecognized request argument supplied: stream_options", "stream_options", ""),
        ("Unrecognized request argument supplied: reasoning_effort", "reasoning_effort", ""),
        ('"llama3" does not support thinking', "reasoning_effort", ""),
        ("'temperature' does not support 0.2 with this model", "temperature", ""),
        ("No endpoints found that support image input", "image_url", "left out"),
        ("unknown variant `image_url`, expected `text`", "image_url", "left out"),
        ("Could not process image", "image_url", "left out"),
        ("Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.", "call_1", ""),
        (
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
            "?",
            "reasoning_content",
        ),
    ],
)
def test_a_refusal_teaches_what_to_send_instead(refusal, gone, come):
    endpoint, known = Endpoint("c", "http://server", "m", "", tuning=Tuning("high", 0.2, 100)), {}
    picture = Message(role="user", text="Look.", images=[{"media_type": "image/png", "data": "AAAA"}])
    request = Request(
        "", [picture, Message(role="assistant", calls=[{"id": "call_1", "tool": "a", "arguments": "{}"}])]
    )
    before = str(body_for(endpoint, request, known))
    assert providers.adapt(endpoint, request, ProviderError(refusal, "refused"), known)
    quirks.remember(endpoint, known)
    after = str(body_for(endpoint, request, known))
    assert (before != after, gone in after, come in after) == (True, False, True)
    assert quirks.known(replace(endpoint, tuning=Tuning())) == {}
    assert quirks.known(endpoint) == ({} if "Could not" in refusal else known)


def test_a_passing_fault_teaches_nothing_about_settings():
    fault = ProviderError("HTTP 503: GPU temperature too high", "passing")
    assert (
        providers.adapt(
            Endpoint("c", "http://hot", "m", "", tuning=Tuning("", 1)), Request("", []), fault, {}
        )
        is None
    )


def test_a_template_that_demands_alternating_roles_gets_them():
    endpoint, known = Endpoint("c", "http://gemma", "m", ""), {}
    request = Request(
        "", [Message(role="user", text="One."), Message(role="steer", text="Two.")], remarks=["Three."]
    )
    providers.adapt(
        endpoint, request, ProviderError("HTTP 500: Conversation roles must alternate", "passing"), known
    )
    assert body_for(endpoint, request, known)["messages"][1:] == [
        {"role": "user", "content": f"One.\n\nTwo.\n\n{FROM_THE_SYSTEM}\nThree."}
    ]


def test_a_blank_result_is_not_sent_blank():
    assert content_of(Message(role="tool", text="\n", answers={"id": "1"}), {}) == ("(empty)", [])


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_events_are_read_however_they_are_framed_and_cut(newline, size):
    stream = b': hello\n\nevent: ping\ndata: ping\n\ndata: {"a":\ndata: 1}\n\n'
    stream += b'event: error\ndata: Busy\n\ndata: {"b": 2}'
    stream, events = stream.replace(b"\n", newline), Events()
    chunks = [*(stream[at : at + size] for at in range(0, len(stream), size)), b""]
    assert [each for chunk in chunks for each in events.feed(chunk)] == [
        {"a": 1},
        {"error": "Busy"},
        {"b": 2},
    ]
    cut = Events()
    assert cut.feed(b'data: {"a": {"b": 1}') + cut.feed(b"") == []


def test_arguments_that_are_nested_too_deep_are_not_sent_back():
    assert arguments_of({"arguments": '{"a":' * 300 + "1" + "}" * 300}) == {}
