"""The sandbox's only way out: an HTTP proxy in the worker, which listens on a port inside the sandbox."""

import asyncio
import logging
import re
import socket
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from yarl import URL

from jobs import network
from jobs.conf import conf
from jobs.models.event import NewEvent
from jobs.processes import registries
from jobs.runs.commit import Changes
from jobs.text.addresses import is_on
from jobs.text.masks import Masker
from jobs.worker.attempt import Attempt
from jobs.worker.capacity import CONNECTIONS_A_PROXY

logger = logging.getLogger(__name__)

PORT = 3128
ADDRESS = f"http://127.0.0.1:{PORT}"
LISTEN, INSIDE = Path(__file__).with_name("listen.py"), "/run/nightcrew"
OPENING = (
    f"python3 -I -S {INSIDE}/listen.py {PORT} {INSIDE}/proxy 2>&1 || "
    "{ echo 'The network could not be set up. It needs python3 under /usr.'; exit 125; }\n"
)
MAX_HOSTS, PROBLEMS_SHOWN, CONNECT_SECONDS = 200, 10, 30
CHUNK, END_OF_HEAD = 65_536, b"\r\n\r\n"
ESTABLISHED = b"HTTP/1.1 200 Connection established" + END_OF_HEAD
INTERIM = re.compile(rb"HTTP/1\.\d 1(?!01)")
NOT_PASSED_ON = (b"host:", b"connection:", b"keep-alive:", b"proxy-")
NOT_AMONG_HOSTS = "the conversation holds text from outside, and this is not among the agent's hosts"
NO_REGISTRY = "this agent's commands may only download packages from the usual registries"
NO_DOWNLOAD = "this agent's commands may only download packages there, with no query and no upload"
AUTHORITIES = f"{INSIDE}/authorities.pem"


@dataclass
class Refusal(Exception):
    status: str
    text: str

    def as_response(self) -> bytes:
        body = f"{self.text}\n".encode()
        headers = [b"Content-Type: text/plain", b"Content-Length: %d" % len(body)]
        return _head(f"HTTP/1.1 {self.status}".encode(), headers, b"close") + body


class Proxy:
    """It reaches the public hosts and NIGHTCREW_PRIVATE_HOSTS that are on every one of `host_lists`.

    With `registries` it also passes on downloads from the package registries that are not on them.
    """

    def __init__(
        self,
        attempt: Attempt,
        host_lists: Sequence[Sequence[str]],
        secrets: Sequence[str],
        registries: bool = False,
    ) -> None:
        self.attempt, self.host_lists, self.has_registries = attempt, host_lists, registries
        self.masker = Masker(each.lower() for each in secrets)  # as a host's name is written
        self.reached: set[str] = set()
        self.problems: dict[str, str] = {}  # by host
        self.places = asyncio.Semaphore(CONNECTIONS_A_PROXY)

    def variables(self) -> dict[str, str]:
        """The command reaches its own servers directly, unless a private host has that name."""
        own = ",".join(sorted({"localhost", "127.0.0.1"} - {host for host, _ in conf.private_hosts}))
        usual = {"http_proxy": ADDRESS, "https_proxy": ADDRESS, "no_proxy": own}
        usual |= {name.upper(): value for name, value in usual.items()} | {"NODE_USE_ENV_PROXY": "1"}
        return usual | dict.fromkeys(registries.TRUSTING if self.has_registries else (), AUTHORITIES)

    @property
    def report(self) -> str:
        """For the end of the output, since most programs show only that the proxy said 403."""
        problems = [problem for host, problem in self.problems.items() if host not in self.reached]
        return "".join(f"\n[{problem}]" for problem in problems[:PROBLEMS_SHOWN])

    def reaches_private(self, url: URL) -> bool:
        """Whether NIGHTCREW_PRIVATE_HOSTS counts for this address."""
        return True

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[list[str]]:
        """Yield bubblewrap's options for the files that `OPENING` needs."""
        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as door:
            door.bind(path := f"{folder}/proxy")
            door.listen()
            door.setblocking(False)
            mounts = ["--ro-bind", path, f"{INSIDE}/proxy", "--ro-bind", str(LISTEN), f"{INSIDE}/listen.py"]
            if self.has_registries:
                trusted = Path(folder, "authorities.pem")
                await asyncio.to_thread(lambda: trusted.write_bytes(registries.tls().trusted))
                mounts += ["--ro-bind", str(trusted), AUTHORITIES]
            serving = asyncio.create_task(self._serve(door))
            try:
                yield mounts
            finally:
                serving.cancel()
                await asyncio.gather(serving, return_exceptions=True)

    async def _serve(self, door: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        with (await loop.sock_accept(door))[0] as opener:  # only the first, which comes before the command
            opener.settimeout(CONNECT_SECONDS)
            _, descriptors, *_ = await asyncio.to_thread(socket.recv_fds, opener, 1, 1)
        with socket.socket(fileno=descriptors[0]) as listener:
            listener.setblocking(False)
            async with asyncio.TaskGroup() as clients:
                while await self.places.acquire():
                    attending = clients.create_task(self._attend(await _next_client(listener)))
                    attending.add_done_callback(lambda _: self.places.release())

    async def _attend(self, client: socket.socket) -> None:
        try:
            async with _streams(client, is_accepted=True) as (reader, writer):
                try:
                    await self._relay(reader, writer)
                except Refusal as refusal:
                    writer.write(refusal.as_response())
        except* (OSError, EOFError, asyncio.LimitOverrunError):
            pass  # one side has hung up, or does not speak HTTP
        except* Exception:
            logger.exception("The proxy of run %s dropped a connection", self.attempt.run.pk)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            url, head = _request_in(await reader.readuntil(END_OF_HEAD))
        except ValueError:
            raise Refusal("400 Bad Request", "This proxy takes CONNECT, or an http:// address.") from None
        # The lists are checked before the name is looked up, since a look-up can carry data too.
        if not all(is_on(hosts, str(url.origin())) for hosts in self.host_lists):
            if self.has_registries and not head and registries.is_registry(url):
                await self._download(url, reader, writer)
                return
            is_all = self.has_registries and not all(self.host_lists)
            raise await self._refusal(url, NO_REGISTRY if is_all else NOT_AMONG_HOSTS)
        async with _streams(await self._connect(url)) as (server_reader, server_writer):
            await self._note_reached(self._host_of(url))
            if head:
                server_writer.write(head)
            else:
                writer.write(ESTABLISHED)
            async with asyncio.TaskGroup() as both:
                sending = both.create_task(_send(reader, server_writer))
                if head:
                    await _pass_on_head(server_reader, writer)
                await _pass_on_rest(server_reader, writer)
                sending.cancel()

    async def _download(self, url: URL, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write(ESTABLISHED)
        await writer.start_tls(registries.tls().as_registry)
        if not (request := registries.download_in(url, await reader.readuntil(END_OF_HEAD))):
            raise await self._refusal(url, NO_DOWNLOAD)
        async with _streams(await self._connect(url)) as (server_reader, server_writer):
            try:
                await server_writer.start_tls(registries.tls().as_client, server_hostname=url.raw_host)
            except OSError as error:
                raise self._failure(url, error) from None
            await self._note_reached(self._host_of(url))
            server_writer.write(request)
            await _pass_on_head(server_reader, writer)
            await _pass_on_rest(server_reader, writer)

    async def _connect(self, url: URL) -> socket.socket:
        if len(self.reached) >= MAX_HOSTS and self._host_of(url) not in self.reached:
            raise await self._refusal(url, f"{MAX_HOSTS} hosts have been reached, which is the most")
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                return await network.connect(url, self.reaches_private(url))
        except (OSError, UnicodeError) as error:
            if network.NOT_PUBLIC in str(error):
                raise await self._refusal(url, network.NOT_PUBLIC) from None
            raise self._failure(url, error) from None

    def _failure(self, url: URL, error: Exception) -> Refusal:
        problem = f"The sandbox's network cannot reach {self._host_of(url)}: {str(error) or 'no answer'}."
        self.problems.setdefault(self._host_of(url), problem)
        return Refusal("502 Bad Gateway", problem)

    async def _refusal(self, url: URL, why: str) -> Refusal:
        host = self._host_of(url)
        problem = f"The sandbox's network refused {host}: {why}."
        if host not in self.problems and len(self.problems) < MAX_HOSTS:
            self.problems[host] = problem
            await self.attempt.commit(Changes([NewEvent("network", {"host": host, "refused": why})]))
        return Refusal("403 Forbidden", problem)

    def _host_of(self, url: URL) -> str:
        return self.masker.mask(str(url.host_port_subcomponent))

    async def _note_reached(self, host: str) -> None:
        if host not in self.reached:
            self.reached.add(host)
            await self.attempt.commit(Changes([NewEvent("network", {"host": host})]))


def _request_in(head: bytes) -> tuple[URL, bytes]:
    """Return where the request is for and, unless it asks for a tunnel, the head to send there."""
    line, *headers = head.removesuffix(END_OF_HEAD).split(b"\r\n")
    method, target, version = line.decode("ascii").split(" ")
    is_tunnel = method == "CONNECT"
    given = URL(f"https://{target}" if is_tunnel else target, encoded=True)
    url = URL(str(given.origin()))
    if not (url.port and len(url.raw_host or "") <= 253 and (is_tunnel or url.scheme == "http")):
        raise ValueError(target)
    if is_tunnel:
        return url, b""
    start = f"{method} {given.raw_path_qs} {version}\r\nHost: {url.raw_authority}".encode()
    wants_upgrade = any(each.lower().startswith(b"upgrade:") for each in headers)
    return url, _head(start, headers, b"Upgrade" if wants_upgrade else b"close")


def _head(start: bytes, headers: list[bytes], connection: bytes) -> bytes:
    kept = [each for each in headers if not each.lower().startswith(NOT_PASSED_ON)]
    return b"\r\n".join([start, *kept, b"Connection: " + connection]) + END_OF_HEAD


async def _pass_on_head(server: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
    """Tell the client not to use the connection again, since its next request might be for another host."""
    while INTERIM.match(head := await server.readuntil(END_OF_HEAD)):
        client.write(head)
        await client.drain()
    start, *headers = head.removesuffix(END_OF_HEAD).split(b"\r\n")
    client.write(head if b" 101" in start[:12] else _head(start, headers, b"close"))


async def _pass_on_rest(server: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
    while chunk := await server.read(CHUNK):
        client.write(chunk)
        await client.drain()


async def _send(client: asyncio.StreamReader, server: asyncio.StreamWriter) -> None:
    while chunk := await client.read(CHUNK):
        try:
            server.write(chunk)
            await server.drain()
        except OSError:  # a server may answer and hang up before it has read everything
            return
    with suppress(OSError):
        server.write_eof()


async def _next_client(listener: socket.socket) -> socket.socket:
    while True:
        with suppress(OSError):  # the worker has no descriptor to spare, or the client has gone
            return (await asyncio.get_running_loop().sock_accept(listener))[0]
        await asyncio.sleep(0.1)


async def _accepted(client: socket.socket) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Only a stream that is made through a server's callback takes the server's side in `start_tls`."""
    reader, writers = asyncio.StreamReader(), list[asyncio.StreamWriter]()
    protocol = asyncio.StreamReaderProtocol(reader, lambda _, writer: writers.append(writer))
    await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, client)
    return reader, writers[0]


@asynccontextmanager
async def _streams(
    opened: socket.socket, is_accepted: bool = False
) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    reader, writer = await (_accepted(opened) if is_accepted else asyncio.open_connection(sock=opened))
    try:
        yield reader, writer
        writer.close()
        with suppress(OSError):
            async with asyncio.timeout(CONNECT_SECONDS):
                await writer.wait_closed()
    finally:
        writer.transport.abort()  # `close` alone would wait for ever on a peer that does not read
