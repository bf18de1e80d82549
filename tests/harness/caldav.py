"""Radicale, a real CalDAV server, and iCalendar text to put in it."""

import secrets
import socketserver
import tempfile
import threading
from pathlib import Path
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import httpx2
from radicale import Application, config

PASSWORD = "correct-hörse-battery"


def event(title, *lines, uid=None):
    return "\r\n".join(
        [
            "BEGIN:VEVENT",
            f"UID:{uid or title}",
            "DTSTAMP:20300101T000000Z",
            f"SUMMARY:{title}",
            *lines,
            "END:VEVENT",
        ]
    )


def ics(*parts):
    return "\r\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//test//EN", *parts, "END:VCALENDAR", ""])


class _Server(socketserver.ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


class Radicale:
    """`on_put`, if it is set, is called before each PUT. A status that it returns replaces the real one."""

    def __enter__(self):
        self.folder = tempfile.TemporaryDirectory()
        self.users = Path(self.folder.name, "users")
        self.users.touch()
        settings = config.load()
        login = {"type": "htpasswd", "htpasswd_filename": str(self.users), "htpasswd_encryption": "plain"}
        storage = {"filesystem_folder": f"{self.folder.name}/data"}
        settings.update({"auth": login | {"delay": "0"}, "storage": storage}, "test", privileged=True)
        self.application, self.on_put = Application(settings), None
        self.server = make_server("127.0.0.1", 0, self._handle, _Server, _Quiet)
        self.host = f"127.0.0.1:{self.server.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
        self.folder.cleanup()

    def _handle(self, request, respond):
        status = None
        if request["REQUEST_METHOD"] == "PUT" and (hook := self.on_put):
            self.on_put = None
            status = hook()
        return self.application(request, lambda real, headers: respond(status or real, headers))

    def account(self):
        name = f"{secrets.token_hex(4)}@quay.example"
        with self.users.open("a", encoding="utf-8") as users:
            users.write(f"{name}:{PASSWORD}\n")
        return Account(self, name)


class Account:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.url = self.make_calendar("Work")

    def request(self, method, url, content=""):
        answer = httpx2.request(
            method, url, content=content, auth=(self.name, PASSWORD), trust_env=False, verify=False
        )
        return answer.raise_for_status()

    def make_calendar(self, name):
        url = f"{self.server.url}/{self.name}/{name.lower()}/"
        named = f"<set><prop><displayname>{name}</displayname></prop></set>"
        self.request(
            "MKCALENDAR",
            url,
            f'<c:mkcalendar xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav">{named}</c:mkcalendar>',
        )
        return url

    def put(self, name, *parts):
        self.request("PUT", f"{self.url}{name}.ics", ics(*parts))

    def text(self):
        return self.request("GET", self.url).text.replace("\r\n ", "")
