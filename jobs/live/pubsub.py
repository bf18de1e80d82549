"""Packets from any process to every subscriber: by Redis or, on one machine, by local sockets."""

import atexit
import contextlib
import hashlib
import os
import socket
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from jobs.conf import conf

REDIS_TIMEOUTS = {"socket_timeout": 3, "socket_connect_timeout": 2}


class RedisPubSub:
    def __init__(self, url: str) -> None:
        import redis  # slow, and not needed on one machine

        self.client = redis.Redis.from_url(url, health_check_interval=10, **REDIS_TIMEOUTS)
        # Channels, unlike keys, are common to all of a server's databases.
        self.channel = f"nightcrew.live.{self.client.get_connection_kwargs().get('db', 0)}"

    def ping(self) -> None:
        from redis import RedisError

        try:
            self.client.ping()
        except RedisError as error:
            raise ConnectionError(error) from None

    def publish(self, packets: list[bytes]) -> None:
        self.client.publish(self.channel, b"\n".join(packets))

    def subscribe(self) -> Iterator[bytes]:
        with self.client.pubsub(ignore_subscribe_messages=True) as subscription:
            subscription.subscribe(self.channel)
            while True:
                if message := subscription.get_message(timeout=5):
                    yield from message["data"].split(b"\n")


class LocalPubSub:
    def __init__(self, home: Path) -> None:
        # A socket's path may be only about 100 bytes long, which rules out the data folder itself.
        name = hashlib.sha256(bytes(home)).hexdigest()[:16]
        self.folder = Path(tempfile.gettempdir(), f"nightcrew-{name}")

    def ping(self) -> None:
        self.folder.mkdir(0o700, exist_ok=True)
        if self.folder.lstat().st_uid != os.getuid():
            raise PermissionError(f"{self.folder} belongs to another user.")

    def publish(self, packets: list[bytes]) -> None:
        self.ping()
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.settimeout(0.2)
            for subscriber in self.folder.iterdir():
                with contextlib.suppress(OSError):
                    self._send(sender, subscriber, packets)

    def _send(self, sender: socket.socket, subscriber: Path, packets: list[bytes]) -> None:
        try:
            sender.connect(str(subscriber))
        except ConnectionRefusedError:
            subscriber.unlink()  # its process has died
            return
        for packet in packets:
            sender.send(packet)

    def subscribe(self) -> Iterator[bytes]:
        self.ping()
        address = self.folder / str(os.getpid())
        address.unlink(missing_ok=True)
        atexit.register(address.unlink, missing_ok=True)
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
            receiver.bind(str(address))
            while True:
                yield receiver.recv(4096)


@cache
def pubsub() -> RedisPubSub | LocalPubSub:
    return RedisPubSub(conf.redis_url) if conf.redis_url else LocalPubSub(conf.home)
