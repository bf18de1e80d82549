import sys

import pytest

from tests.harness import mcp_faulty
from tests.harness.mcp_setup import register


@pytest.mark.parametrize(
    ("tool", "effects", "code", "calls"),
    [
        ("act", {}, None, 1),
        ("die", {}, "lost", 1),
        ("garble", {}, "lost", 1),
        ("crash", {}, "lost", 1),
        ("hang", {}, "lost", 1),
        ("refuse", {}, "mcp", 2),
        ("die", {"die": "read"}, "mcp", 2),
    ],
)
def test_a_call_is_retried_only_if_it_cannot_have_acted(api, tmp_path, tool, effects, code, calls):
    server = register(api, argv=[sys.executable, mcp_faulty.__file__], effects=effects)
    input = {"server": server, "tool": tool, "arguments": {"calls": str(tmp_path / "calls")}}
    input |= {"timeout": 5} if tool == "hang" else {}
    run = api.run_now(api.task("mcp_tool", input, retries=1, retry_delay=1))
    assert ((run["error"] or {}).get("code"), len((tmp_path / "calls").read_text())) == (code, calls)
