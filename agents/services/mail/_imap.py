"""IMAPClient, on a connection that has been made for it."""

import imaplib
import socket
from collections.abc import Sequence

from imapclient import IMAPClient
from imapclient.imapclient import _literal

from agents.services.mail.query import Criterion, Words
from agents.services.mail.servers import LoginRefused, Server
from jobs.network import certificates

MAX_BYTES = 200_000_000  # on one connection. A user's own server could otherwise fill the worker's memory


class _Protocol(imaplib.IMAP4):
    def __init__(self, server: Server, connection: socket.socket) -> None:
        self.connection, self.room = connection, MAX_BYTES
        super().__init__(server.host, server.port)

    def _create_socket(self, timeout: float | None) -> socket.socket:
        return self.connection

    def read(self, size: int) -> bytes:
        self._count(size)
        return super().read(size)

    def readline(self) -> bytes:
        line = super().readline()
        self._count(len(line) + 100)  # as it is stored
        return line

    def _count(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise self.abort(f"It sent more than {MAX_BYTES // 10**6} MB.")


class Client(IMAPClient):  # type: ignore[misc]
    def __init__(self, server: Server, connection: socket.socket) -> None:
        connection.setblocking(True)
        needs_starttls = server.needs_starttls(connection)
        if server.is_tls:
            connection = certificates().wrap_socket(connection, server_hostname=server.host)
        self.server, self.connection = server, connection
        super().__init__(server.host, server.port, ssl=server.is_tls)
        self._imap.debug = 0  # or it formats all that passes for the log
        self.normalise_times = False
        if needs_starttls:
            if not self.has_capability("STARTTLS"):
                self.shutdown()
                raise server.lacks_starttls()
            self.starttls(certificates())

    def _create_IMAP4(self) -> imaplib.IMAP4:
        return _Protocol(self.server, self.connection)

    def log_in(self, secret: str, is_token: bool) -> None:
        user = self.server.user
        try:
            if is_token:
                answers = iter([f"user={user}\1auth=Bearer {secret}\1\1"])
                self._imap.authenticate(
                    "XOAUTH2", lambda _: next(answers, "")
                )  # a refusal wants an empty one
            elif self.has_capability("AUTH=PLAIN") or not (user + secret).isascii():
                self._imap.authenticate("PLAIN", lambda _: f"\0{user}\0{secret}")
            else:
                self._imap.login(self._imap._quote(user), secret)
        except imaplib.IMAP4.abort:
            raise
        except imaplib.IMAP4.error as error:
            words = error.args[0]
            raise LoginRefused(
                words.decode(errors="replace") if isinstance(words, bytes) else words
            ) from None

    def find(self, criteria: Sequence[Criterion]) -> list[int]:
        """IMAPClient would send some words unquoted. A charset is named only if needed: some refuse any."""
        is_ascii = all(str(each).isascii() for each in criteria)
        sent = [_literal(each.encode()) if isinstance(each, Words) else each for each in criteria]
        return sorted(self.search(sent, None if is_ascii else "UTF-8"))

    def place_of_copy(self) -> list[bytes]:
        """After a copy or a move: the folder's UIDVALIDITY, the old UID and the new, if the server told."""
        return list((self._imap.response("COPYUID")[1][-1] or b"").split())
