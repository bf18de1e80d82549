"""The files of a run. A map's are its workspace's, but with its own results in place of the latest."""

import os
import posixpath
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jobs.files.lookup import workspace_of
from jobs.files.workspace import MOUNT_POINT, Entry, NoSuchFile, Workspace
from jobs.kinds.maps.results import result_names, results_folder
from jobs.models import Map, Run
from jobs.outcomes import Refused


def files_of(run: Run) -> Workspace:
    return with_results_of(run, workspace_of(run))


def with_results_of(run: Run, workspace: Workspace) -> Workspace:
    if run.kind != "map":
        return workspace
    state = Map.objects.filter(run=run).exclude(total=None).first() if run.ended else None
    return MapFiles(workspace.id, results_folder(state) if state else None, result_names(run))


@dataclass(frozen=True)
class MapFiles(Workspace):
    results: Path | None  # none while the map is live, or if it ended before it had read its items
    names: tuple[str, ...]

    def _open(self, path: str) -> tuple[int, int]:
        if not (name := self._result_named(path)):
            return super()._open(path)
        if self.results is None:
            raise NoSuchFile(f"There is no {name}: a map has results once it has read its items and ended.")
        descriptor = os.open(self.results / name, os.O_RDONLY)
        return descriptor, os.fstat(descriptor).st_size

    def files(self, after: str = "", limit: int | None = None) -> list[Entry]:
        shared = super().files(after, limit and limit + len(self.names))
        own = [_entry(self.results / name) for name in self.names if name > after] if self.results else []
        entries = [each for each in shared if each.path not in self.names] + own
        return sorted(entries, key=lambda each: each.path)[:limit]

    def write(self, path: str, *arguments: Any, **options: Any) -> bool:
        self._refuse_results(path)
        return super().write(path, *arguments, **options)

    def remove(self, path: str) -> None:
        self._refuse_results(path)
        super().remove(path)

    def copy_to(self, other: Workspace) -> None:
        super().copy_to(other)
        copy_results(self.results, self.names, other)

    def copy_path_to(self, other: Workspace, path: str) -> None:
        if name := self._result_named(path):
            with self.open(name) as file:
                other.write(name, file)
        else:
            super().copy_path_to(other, path)

    def _result_named(self, path: str) -> str | None:
        name = posixpath.normpath(path.removeprefix(f"{MOUNT_POINT}/"))
        return name if name in self.names else None

    def _refuse_results(self, path: str) -> None:
        if name := self._result_named(path):
            raise Refused(f"{name} is made from the map's items, and is deleted with its run.")


def copy_results(
    results: Path | None, names: tuple[str, ...], workspace: Workspace, folder: str = "", if_room: bool = True
) -> None:
    """Put these results in the workspace. If there are none, or they do not fit, no older ones stay there."""
    stale = list(names)
    try:
        for name in names if results else ():
            with Path(results or "", name).open("rb") as file:
                workspace.write(folder + name, file, if_room=if_room)
            stale.remove(name)
    finally:
        for name in stale:
            with suppress(NoSuchFile):
                workspace.remove(folder + name)


def _entry(file: Path) -> Entry:
    facts = file.stat()
    return Entry(file.name, facts.st_size, datetime.fromtimestamp(facts.st_mtime, UTC))
