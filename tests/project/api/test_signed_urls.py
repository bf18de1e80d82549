from datetime import timedelta
from urllib.parse import quote

import pytest
from asgiref.sync import async_to_sync
from django.utils import timezone

from jobs.files.logs import log_path
from project.models import Token
from tests.harness.by_hand import finish, queue, token_of
from tests.harness.client import V1

STREAM = {"Accept": "text/event-stream"}
NAME = "a b/größe 100%?.txt"


def sign(client, path, **options):
    response = client.post(V1 + "signed-urls/", {"path": path, **options})
    assert response.status_code == 201, response.content
    return response.json()["url"]


@async_to_sync
async def chunks(response):
    return [chunk async for chunk in response.streaming_content]


@pytest.fixture
def file(plain):
    path = f"conversations/{plain.post(V1 + 'conversations/').json()['id']}/files/{quote(NAME)}"
    assert plain.put(V1 + path, b"Text.", content_type="text/plain").status_code == 201
    return path


def test_a_signed_url_gives_its_file_with_no_token(plain, client, file):
    for path in (file, V1 + file, f"http://testserver{V1}{file}"):
        assert chunks(client.get(sign(plain, path))) == [b"Text."]


def test_it_reads_one_path_and_writes_none(plain, client, file):
    url = sign(plain, file)
    query = url.partition("?")[2]
    others = [V1 + path for path in (file + "x", file.partition("files/")[0] + "events/", "runs/", "me/")]
    assert {client.get(f"{path}?{query}").status_code for path in others} == {401}
    assert client.get(url + "&owner=root").status_code == 401
    assert [client.put(url).status_code, client.delete(url).status_code] == [403, 403]


@pytest.mark.parametrize(
    "change", ["{0}.9{1}.{2}", "{0}.{1}.x", "9{0}.{1}.{2}", "", "é", "9" * 30 + ".{1}.{2}"]
)
def test_a_changed_signature_is_refused(plain, client, file, change):
    address, _, signature = sign(plain, file).partition("=")
    assert client.get(f"{address}={change.format(*signature.split('.'))}").status_code == 401


@pytest.mark.parametrize("cause", ["time", "revoked", "token expired", "deactivated"])
def test_it_dies_with_time_its_token_or_its_user(plain, client, user, file, monkeypatch, cause):
    url, now = sign(plain, file, seconds=60), timezone.now()
    match cause:
        case "time":
            monkeypatch.setattr(timezone, "now", lambda: now + timedelta(seconds=61))
        case "revoked":
            Token.objects.all().delete()
        case "token expired":
            Token.objects.update(expires_at=now)
        case "deactivated":
            type(user).objects.update(is_active=False)
    assert client.get(url).status_code == 401


def test_it_gives_no_more_than_its_token_would(plain, client, root):
    assert client.get(sign(plain, f"runs/{queue(root).pk}/events/")).status_code == 404


@pytest.mark.parametrize("path", ["runs/", "tokens/", "nowhere", "/admin/", "http://[", "tasks/t/files/"])
def test_only_streams_logs_and_files_can_be_signed(plain, path):
    assert list(plain.post(V1 + "signed-urls/", {"path": path}).json()["errors"]) == ["path"]


def test_a_run_cannot_sign(client, user):
    run = queue(user)
    headers = {"Authorization": f"Bearer {token_of(run)}"}
    body = {"path": f"runs/{run.pk}/log/"}
    assert client.post(V1 + "signed-urls/", body, "application/json", headers=headers).status_code == 403


@pytest.mark.django_db(transaction=True)
def test_an_event_source_resumes_and_is_told_when_to_stop(plain, client, user):
    run = finish(queue(user))
    first, second, last = run.events.order_by("pk").values_list("pk", flat=True)
    url = sign(plain, f"runs/{run.pk}/events/?after={first}")

    def ids(**headers):
        lines = b"".join(chunks(client.get(url, headers=STREAM | headers))).decode().splitlines()
        return [int(line[4:]) for line in lines if line.startswith("id: ")]

    assert (ids(), ids(last_event_id=str(second))) == ([second, last], [last])
    assert client.get(url, headers=STREAM | {"Last-Event-ID": str(last)}).status_code == 204


@pytest.mark.django_db(transaction=True)
def test_an_open_stream_ends_when_its_token_is_revoked(plain, client, user):
    response = client.get(sign(plain, f"runs/{queue(user).pk}/events/"), headers=STREAM)

    @async_to_sync
    async def revoke_midway():
        stream = aiter(response.streaming_content)
        first = await anext(stream)
        await Token.objects.all().adelete()
        return first, [chunk async for chunk in stream]

    first, rest = revoke_midway()
    assert (b"queued" in first, rest) == (True, [])


def test_a_log_is_sent_in_pieces(plain, client, user):
    url = sign(plain, f"runs/{(run := queue(user)).pk}/log/")
    assert client.get(url).content == b""
    log_path(run).parent.mkdir(exist_ok=True)
    log_path(run).write_bytes(text := b"line\n" * 200_000)
    response = client.get(url)
    pieces = chunks(response)
    assert (response["Content-Type"], b"".join(pieces)) == ("text/plain; charset=utf-8", text)
    assert max(map(len, pieces)) < len(text) / 3


def test_only_listed_origins_may_call_the_api_or_frame_a_file(plain, client, settings, file):
    settings.CORS_ALLOWED_ORIGINS = [app := "https://app.example.com"]

    def allowed(path, origin):
        response = client.options(path, headers={"Origin": origin, "Access-Control-Request-Method": "POST"})
        assert "Access-Control-Allow-Credentials" not in response
        return response.get("Access-Control-Allow-Origin")

    asked = [
        (V1 + "runs/", app),
        (V1 + "runs/", "https://example.com"),
        (V1 + "runs/", "null"),
        ("/admin/", app),
    ]
    assert [allowed(*each) for each in asked] == [app, None, None, None]
    response = plain.get(V1 + file)
    assert chunks(response)
    assert response["Content-Security-Policy"].endswith(f"; frame-ancestors 'self' {app}")
