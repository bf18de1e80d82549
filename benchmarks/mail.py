"""`python -m benchmarks.mail`: what a mailbox's tools do, on a Dovecot whose inbox has 50,000 messages."""

import asyncio
import os
import shutil
import time
from datetime import date

import django

from tests.harness.mail import ADDRESS, PASSWORD, Dovecot, mail

MESSAGES = 50_000
QUERIES = ("", "is:unread", "berth", "from:ann7@", "subject:nowhere", "nowhere")


def fill(box):
    box.receives(mail())
    folder, template = box.server.folder / "mail" / box.user, mail("SUBJECT", "A berth is free. " * 120)
    raw, owner = template.as_bytes(), folder.stat()
    for number in range(MESSAGES - 1):
        file = folder / "cur" / f"{1_600_000_000 + number}.M1.quay:2,{'S' if number % 100 else ''}"
        file.write_bytes(raw.replace(b"SUBJECT", b"No %d" % number).replace(b"odile", b"ann%d" % number))
        shutil.chown(file, owner.st_uid, owner.st_gid)
    with box.client() as client:
        client.select_folder("INBOX")  # Dovecot lists them


async def measure_watching(box, service):
    from agents.services.mail.source import Mails, Options
    from jobs.models.sources import Watched

    watched = Watched(Mails(), Options(service="inbox"), None, service)

    async def look(what, cursor):
        began = time.monotonic()
        found = await watched.source.look(watched, cursor)
        print(f"watch, {what}: {len(found.items)} items in {time.monotonic() - began:.2f} s")
        return found.cursor or cursor

    cursor = await look("no news", await look("the first check", None))
    with box.client() as client:
        client.multiappend("INBOX", [mail(f"New {number}").as_bytes() for number in range(1000)])
    cursor = await look("a burst", cursor)
    await look("a new UIDVALIDITY", cursor | {"validity": 0})


async def measure(box):
    from agents.isolation.mail.messages import read_messages
    from agents.services.mail.mailbox import INBOX, Mailbox, MessageId
    from agents.services.mail.query import parse
    from jobs.models import Service

    service = Service(
        base_url=box.url, kind="mail", settings={"address": ADDRESS}, secrets={"password": PASSWORD}
    )
    for query in [*QUERIES, *QUERIES]:  # Dovecot caches the headers that it has read
        began = time.monotonic()
        async with Mailbox.opened(service, None) as mailbox:
            found = await mailbox.search(INBOX, parse(query, date.min).criteria, 20, 20, None)
            await read_messages([each.start for each in await mailbox.entries(found.ids)])
        print(f"search {query!r}: {len(found.ids)} found in {time.monotonic() - began:.2f} s")
    await measure_watching(box, service)
    for size in (1000, 25_000_000):
        id = MessageId.parse(box.receives(mail(files=[("a", bytes(size))])))
        began = time.monotonic()
        async with Mailbox.opened(service, None) as mailbox:
            await read_messages([await mailbox.content(await mailbox.entry(id))])
        print(f"read, with {size:,} bytes attached: {time.monotonic() - began:.2f} s")


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    with Dovecot() as server:
        fill(box := server.account())
        asyncio.run(measure(box))
