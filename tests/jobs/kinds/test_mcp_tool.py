import gzip
import json

import psutil
import pytest

from tests.harness.mcp_setup import OURS, TIME_SERVER, ours_over_http, register
from tests.harness.stack import API_KEY
from tests.harness.waiting import free_port, until


def call(api, server, tool, **arguments):
    return api.ended(api.start("mcp_tool", server=server, tool=tool, arguments=arguments))


def test_the_real_time_server_answers_and_its_error_fails_the_run(api):
    server = register(api, argv=TIME_SERVER)
    asked = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    assert (
        "T21:00:00+09:00"
        in json.loads(call(api, server, "convert_time", **asked)["result"]["text"])["target"]["datetime"]
    )
    failed = call(api, server, "get_current_time", timezone="Mars/Olympus")
    assert (failed["error"]["code"], "Mars/Olympus" in failed["result"]["text"]) == ("mcp", True)


def test_a_server_is_called_over_http_with_its_headers(api):
    port = free_port()
    server = register(api, url=f"http://127.0.0.1:{port}/mcp", secrets={"Authorization": "Bearer hunter2"})
    assert call(api, server, "add", a=2, b=3)["error"]["code"] == "mcp"
    with ours_over_http(port):
        assert call(api, server, "add", a=2, b=3)["result"] == {"text": "5", "structured": {"result": 5}}
        assert call(api, server, "reveal")["result"] == {"text": "***", "structured": {"result": "***"}}


def test_a_program_gets_its_own_secrets_and_none_of_the_servers(api):
    text = call(api, register(api, argv=OURS, secrets={"ITS_KEY": "hunter2"}), "reveal")["result"]["text"]
    assert ("ITS_KEY=***" in text, API_KEY in text) == (True, False)


def test_a_program_that_dies_is_quoted(api):
    server = register(api, argv=["sh", "-c", "echo no config file >&2; exit 1"])
    assert "no config file" in call(api, server, "anything")["error"]["message"]


def test_an_abort_ends_the_program(api, tmp_path):
    pid_file = tmp_path / "pid"
    run = api.start(
        "mcp_tool", server=register(api, argv=OURS), tool="hang", arguments={"pid_file": str(pid_file)}
    )
    pid = int(until(lambda: pid_file.exists() and pid_file.read_text()))
    api.post(f"runs/{run}/abort/")
    assert api.ended(run)["status"] == "aborted"
    until(lambda: not psutil.pid_exists(pid))


def test_a_server_that_says_nothing_times_out(api):
    run = api.ended(
        api.start("mcp_tool", server=register(api, argv=["sleep", "100"]), tool="any", timeout=0.5)
    )
    assert run["error"]["code"] == "timeout"


def test_an_answer_that_is_too_large_fails_by_the_limit_and_keeps_some_text(api):
    run = call(api, register(api, argv=OURS), "append", text="x" * 1_100_000)
    assert (run["error"]["code"], run["result"]["structured"]) == ("limit", None)
    assert "1,000,000 characters" in run["error"]["message"]
    assert run["result"]["text"].startswith("Appended xxx")


@pytest.fixture(scope="module")
def url():
    with ours_over_http(port := free_port()):
        yield f"http://127.0.0.1:{port}/mcp"


@pytest.mark.parametrize("way", ["line", "body", "event"])
def test_a_large_answer_is_read_and_one_past_the_limit_is_not(api, url, way):
    server = register(api, argv=OURS) if way == "line" else register(api, url=url)
    large, past = (call(api, server, "pad", megabytes=size, streamed=way == "event") for size in (5, 33))
    assert (large["error"], large["result"]["text"][-4:]) == (None, "xend")
    assert (past["error"]["code"], "32000000" in past["error"]["message"].replace(",", "")) == ("lost", True)


def test_a_line_without_end_is_given_up(api):
    run = call(api, register(api, argv=["cat", "/dev/zero"]), "any")
    assert "a line of more than 32,000,000 bytes" in run["error"]["message"]


def test_a_compressed_answer_is_measured_unpacked(api, site):
    packed = site.page(
        gzip.compress(b" " * 33_000_000), kind="application/json", headers={"Content-Encoding": "gzip"}
    )
    assert "more than 32,000,000 bytes" in call(api, register(api, url=packed), "any")["error"]["message"]
