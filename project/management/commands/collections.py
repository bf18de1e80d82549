import hashlib
import json
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import CommandError, CommandParser

from agents.models import Collection
from agents.search import archives, collections
from jobs.files.workspace import FileError
from jobs.models import Run
from jobs.outcomes import Refused
from jobs.schemas import reason_of
from project.api.support.local import Api
from project.cli.terminal.command import TerminalCommand, add_actions
from project.cli.terminal.spare_worker import SpareWorker

POLL_SECONDS, REMARK_SECONDS = 0.2, 2


class Command(TerminalCommand):
    help = "List collections, or bring one up to date with a folder."

    remarked_at = 0.0

    def add_arguments(self, parser: CommandParser) -> None:
        actions = add_actions(
            parser, list="those you may use (the default)", sync="copy what has changed in a folder"
        )
        sync = actions["sync"]
        sync.add_argument("name", help="the collection, which is made if need be")
        sync.add_argument("folder", type=Path)
        sync.add_argument("--shared", action="store_true", help="for everyone")
        sync.add_argument("--trusted", action="store_true", help="no stranger wrote these files")
        sync.add_argument("--delete", action="store_true", help="also delete files that came in other ways")
        sync.add_argument("--no-wait", action="store_true", help="do not wait for the indexing")

    def run(self, action: str, user: str | None, **options: Any) -> None:
        api = self.api_as(user)
        if action == "sync":
            try:
                self._sync(api, options)
            except (ValidationError, FileError, Refused) as error:
                raise CommandError(f"{options['folder']}: {reason_of(error)}") from None
            except OSError as error:
                raise CommandError(f"{error.filename}: {error.strerror}.") from None
        elif self.as_json:
            self.screen.json(api.rows("collection-list"))
        elif rows := api.rows("collection-list"):
            self.screen.table(
                [(each["name"], each["owner"] or "shared", each["description"]) for each in rows]
            )
        else:
            self.screen.remark("No collections.")

    def _sync(self, api: Api, options: dict[str, Any]) -> None:
        if not (folder := options["folder"]).is_dir():
            raise CommandError(f"{folder} is not a folder.")
        collection = _writable(api, options["name"], options.get("shared", False))
        filled = archives.from_folder(
            collection,
            folder,
            options.get("trusted", False),
            api.user.pk,
            lambda done, total: self._remark(f"Copying file {done + 1:,} of {total:,}"),
        )
        deleted = _delete_lost(
            api, collection, folder, {*filled.stored, *filled.unchanged}, "delete" in options
        )
        if not (options.get("no_wait") or collections.is_indexed(collection)):
            self._follow(collections.start_indexing(collection, api.user.pk))
        problems = collections.Progress.of(collection).problems
        if self.as_json:
            self.screen.json(filled._asdict() | {"deleted": deleted, "problems": problems})
            return
        counts = "{:,} stored, {:,} unchanged, {:,} left out, {:,} deleted"
        self.screen.say(f"{collection}: {counts.format(*map(len, [*filled, deleted]))}.")
        for path, problem in problems.items():
            self.screen.remark(f"{path}: {problem}")

    def _follow(self, run: Run) -> None:
        with closing(SpareWorker(self.screen)) as spare:
            while not run.ended:
                spare.ensure()
                self._remark(run.activity)
                time.sleep(POLL_SECONDS)
                run.refresh_from_db()
        if run.error:
            raise CommandError(f"The files are stored, but not all are indexed: {run.error['message']}")

    def _remark(self, progress: str) -> None:
        if progress and time.monotonic() - self.remarked_at > REMARK_SECONDS:
            self.screen.remark(progress)
            self.remarked_at = time.monotonic()


def _writable(api: Api, name: str, shared: bool) -> Collection:
    found = Collection.listed([name], None if shared else api.user.pk)
    if not found:
        made = api.send("POST", "collection-list", {"name": name, "shared": shared})
        return _writable(api, made["name"], shared)
    if found[0].shared and not shared:
        raise CommandError(f"The collection {name} is shared. Add --shared to change it for everyone.")
    if not found[0].editable_by(api.user):
        raise CommandError(f"Changing a shared one needs the permission {Collection.sharing_permission()}.")
    return found[0]


def _delete_lost(
    api: Api, collection: Collection, folder: Path, kept: set[str], any_other: bool
) -> list[str]:
    """Delete what the last sync of this folder had, and this one has not. Other files stay, unless asked."""
    key = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]
    record, before = collection.files.index_folder / f"synced-{key}.json", set[str]()
    with suppress(FileNotFoundError, ValueError):
        before = set(json.loads(record.read_bytes()))
    present = {each.path for each in collection.files.files()}
    if lost := sorted((present if any_other else present & before) - kept):
        collections.remove(collection, lost, api.user.pk)
    record.parent.mkdir(0o700, exist_ok=True)
    record.write_text(json.dumps(sorted(kept)))
    return lost
