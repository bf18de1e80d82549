import pytest

from tests.harness.model import say, use, use_all
from tests.harness.samples import PNG


def play(api, model, chat, *steps):
    return api.results(api.say(chat, model.script(use_all(*steps))))


def test_an_agent_writes_edits_lists_and_reads(api, model):
    chat = api.chat()
    results = play(
        api,
        model,
        chat,
        use("write_file", path="notes/a.md", content="one two two"),
        use("edit_file", path="notes/a.md", old="two", new="2"),
        use("edit_file", path="notes/a.md", old="one", new="1"),
        use("list_files", folder="./notes/"),
        use("read_file", path="notes/a.md"),
    )
    assert ("occurs 2 times" in results[1], results[3:]) == (True, ["notes/a.md\t9", "1 two two"])


def test_an_edit_keeps_a_files_encoding_and_line_endings(api, model):
    chat, encodings = api.chat(), ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
    for encoding in encodings:
        api.upload(chat, encoding, "Grüße\r\naus Köln\r\n".encode(encoding))
    play(
        api, model, chat, *(use("edit_file", path=each, old="ße\naus", new="ße\nnach") for each in encodings)
    )
    assert [api.download(chat, each) for each in encodings] == [
        "Grüße\r\nnach Köln\r\n".encode(each) for each in encodings
    ]


def test_a_long_file_is_read_in_parts_and_an_image_is_shown(api, model):
    chat, after = api.chat(), say("Seen.")
    for path, content in {"long": b"x" * 40_000 + b"END", "a.png": PNG, "bin": b"\0\1"}.items():
        api.upload(chat, path, content)
    reads = [
        use("read_file", path="long"),
        use("read_file", path="long", offset=29_500),
        use("read_file", path="bin"),
    ]
    first, rest, binary = play(api, model, chat, *reads)
    assert (first.endswith("offset 29500.]"), len(rest), "not text" in binary) == (True, 10_503, True)
    api.ended(api.say(chat, model.script(after), attachments=["a.png", "long"]))
    text, image = after.requests[0].messages[-1]["content"]
    assert ("in the workspace: long" in text["text"], image["type"]) == (True, "image_url")


def test_files_are_served_so_that_they_cannot_act_as_the_viewer(stack, api):
    chat = api.chat()
    url = f"conversations/{chat}/files/ü/a b.html"
    assert [api.http.put(url, content=b"<script>").status_code for _ in range(2)] == [201, 200]
    headers = api.http.get(url, headers={"Accept": "text/html"}).headers
    assert headers["Content-Security-Policy"].startswith("sandbox allow-scripts;")
    assert (headers["X-Content-Type-Options"], headers["Content-Type"]) == (
        "nosniff",
        "text/html; charset=utf-8",
    )
    assert {stack.plain.http.request(method, url).status_code for method in ("GET", "PUT", "DELETE")} == {404}
    assert [api.http.delete(url).status_code, api.http.get(url).status_code] == [204, 404]


def test_the_list_of_files_comes_in_pages_and_a_fork_has_its_own(api):
    chat = api.chat()
    for name in "cab":
        api.upload(chat, name, name.encode())
    assert [each["path"] for each in api.list(f"conversations/{chat}/files/", limit=2)] == ["a", "b", "c"]
    api.ended(api.say(chat, "Hello."))
    fork = api.post(f"conversations/{chat}/fork/", message=api.messages(chat)[0]["id"])["id"]
    api.send("DELETE", f"conversations/{chat}/")
    assert api.download(fork, "a") == b"a"


def test_an_upload_past_the_limit_names_it(api):
    refusal = api.http.put(f"conversations/{api.chat()}/files/big", content=b"x" * 51_000_000)
    assert (refusal.status_code, "50 MB" in refusal.text) == (413, True)


@pytest.mark.parametrize(("keeps", "count"), [(True, "2"), (False, "1")])
def test_a_task_can_keep_its_workspace(api, keeps, count):
    task = api.task("shell", {"command": "echo x >> runs; wc -l < runs"}, keep_workspace=keeps)
    last = [api.run_now(task) for _ in range(2)][-1]
    assert last["result"]["output"].strip() == count
    assert api.http.get(f"runs/{last['id']}/files/runs").text == "x\n" * int(count)
    assert api.http.get(f"tasks/{task}/files/runs").status_code == (200 if keeps else 409)


def test_a_task_that_continues_its_conversation_can_begin_to_keep_files(api, model):
    task = api.task(
        "agent", {"prompt": model.script(use("write_file", path="a", content="A"))}, conversation="continue"
    )
    api.run_now(task)
    api.patch(f"tasks/{task}/", keep_workspace=True)
    api.run_now(task)
    assert api.http.get(f"tasks/{task}/files/a").text == "A"
