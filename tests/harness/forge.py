"""A repository behind `git http-backend`, with a strict stand-in for three forges' pull requests."""

import asyncio
import base64
import os
import subprocess

from aiohttp import web

from tests.harness.serving import Server

TOKEN = "forge-TOKEN-0123456789"
PLAIN = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
# By path: the names of the source, the target and the text, and the status for a second pull request.
APIS = {
    "/api/v3/repos/quay/shop/pulls": (("head", "base", "body"), 422),
    "/api/v1/repos/quay/shop/pulls": (("head", "base", "body"), 409),
    "/api/v4/projects/quay%2Fshop/merge_requests": (("source_branch", "target_branch", "description"), 409),
}
FILTERS = {"v3": {"head", "state"}, "v1": {"state", "sort", "limit"}, "v4": {"source_branch", "state"}}


class Forge(Server):
    """`instead` has, for the end of a path, a coroutine that is given the request and the usual handler."""

    def __init__(self, folder):
        self.folder, self.bare, self.work = folder, folder / "quay/shop.git", folder / "work"
        self.seen, self.pulls, self.instead, self.sent_bytes = [], [], {}, 0
        self.bare.mkdir(parents=True)
        self.work.mkdir()
        self.git("init", "--bare", "--initial-branch=main")

    @property
    def address(self):
        return f"{self.url}/quay/shop.git"

    def git(self, *words):
        line = ["git", "-c", "user.name=Kim", "-c", "user.email=kim@quay.example", *words]
        return subprocess.check_output(line, cwd=self.bare, env=PLAIN, text=True).strip()

    def commit(self, files, message="Begin", *options):
        """Commit to main, as a colleague would."""
        for path, content in files.items():
            (self.work / path).parent.mkdir(parents=True, exist_ok=True)
            (self.work / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git(f"--work-tree={self.work}", "add", "--all")
        self.git(f"--work-tree={self.work}", "commit", "--message", message, *options)
        return self.git("rev-parse", "main")

    @property
    def branches(self):
        return self.git("branch", "--format=%(refname:short)").split()

    async def handle(self, http):
        self.seen.append(f"{http.method} {http.path}")
        usual = self._api if http.path.startswith("/api/") else self._backend
        other = next((each for end, each in self.instead.items() if http.path.endswith(end)), None)
        return await (other(http, usual) if other else usual(http))

    async def _backend(self, http):
        login = base64.b64decode(http.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if login.partition(":")[2] != TOKEN:
            return web.Response(status=401, headers={"WWW-Authenticate": "Basic"}, text=f"Not {login}")
        body = await http.read()
        variables = PLAIN | {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": http.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "kim",
            "REQUEST_METHOD": http.method,
            "PATH_INFO": http.path,
            "QUERY_STRING": http.query_string,
            "CONTENT_TYPE": http.content_type,
            "CONTENT_LENGTH": str(len(body)),
        }
        line = ["git", "http-backend"]
        done = await asyncio.to_thread(subprocess.run, line, input=body, env=variables, capture_output=True)
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(each.split(": ", 1) for each in head.decode().splitlines())
        self.sent_bytes += len(content)
        return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=content)

    async def _api(self, http):
        if http.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.json_response({"message": "Bad credentials"}, status=401)
        if http.rel_url.raw_path not in APIS:
            return web.json_response({"message": "Not Found"}, status=404)
        (source, target, text), conflict = APIS[http.rel_url.raw_path]
        version = http.path.split("/")[2]
        if http.method == "GET":
            assert http.query.keys() == FILTERS[version]
            wanted = http.query.get(source)
            owner = "quay:" if version == "v3" else ""
            found = [each for each in self.pulls if wanted in (None, owner + each["branch"])]
            return web.json_response([self._shown(each, version) for each in found])
        given = await http.json()
        assert given.keys() == {source, target, text, "title"}
        if not ({given[source], given[target]} <= set(self.branches) and 0 < len(given["title"]) <= 255):
            return web.json_response({"message": "Validation Failed"}, status=422)
        if any(each["branch"] == given[source] for each in self.pulls):
            return web.json_response({"message": "A pull request already exists"}, status=conflict)
        pull = {"branch": given[source], "into": given[target], "title": given["title"], "text": given[text]}
        self.pulls.append(pull)
        return web.json_response(self._shown(pull, version), status=201)

    def _shown(self, pull, version):
        link, commit = f"{self.url}/pulls/{self.pulls.index(pull) + 1}", self.git("rev-parse", pull["branch"])
        if version == "v4":
            return {"web_url": link, "source_branch": pull["branch"], "sha": commit}
        return {"html_url": link, "head": {"ref": pull["branch"], "sha": commit}}
