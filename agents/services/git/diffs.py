"""What a person is shown of a snapshot: its diff, and whatever that would not make plain."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

from agents.catalog import NoEffect
from agents.services.git.mirror import Mirror
from agents.services.git.snapshots import Snapshot

MAX_FILES, MAX_SHOWN, NAMED = 2_000, 500_000, 10
DIFF = (
    "-c",
    "core.quotePath=false",
    "-c",
    "core.bigFileThreshold=5m",
    "diff-tree",
    "-r",
    "--ignore-submodules=none",
)
MODES = {
    "120000": "Symbolic links, whose text is where they lead",
    "160000": "Submodules, whose code is not shown",
}
# Each matches a path, or a folder above it, at any depth and in any case.
CI_PATHS = (
    *(
        f".{forge}/{folder}"
        for forge in ("github", "gitea", "forgejo")
        for folder in ("workflows", "actions", "scripts")
    ),
    *(
        ".gitlab/*.y*ml",
        ".gitlab/ci",
        "*.gitlab-ci.y*ml",
        ".gitlab-ci",
        "action.y*ml",
        ".github/dependabot.y*ml",
    ),
    *(".ci", ".circleci", ".buildkite", ".builds", ".semaphore", ".teamcity", ".tekton", ".woodpecker*"),
    *(".drone.*", ".travis.y*ml", ".cirrus.*", "*appveyor.y*ml", "*jenkinsfile*", "*azure-pipelines*"),
    *("bitbucket-pipelines.y*ml", "cloudbuild.*", "buildspec.y*ml", "codemagic.y*ml", "bitrise.y*ml"),
)
CI_HOLDERS = (
    ".github",
    ".gitea",
    ".forgejo",
    ".gitlab",
)  # as a link or a submodule, one can bring in anything


class File(NamedTuple):
    path: str
    mode: str  # after the change
    id: str
    is_binary: bool


@dataclass(frozen=True)
class Diff:
    text: str
    summary: str
    notes: list[str]
    warnings: list[str]  # with any of these, a person must approve it


async def diff_of(view: Mirror, snapshot: Snapshot) -> Diff:
    ends = snapshot.base, snapshot.tree
    if not (files := _files_in(await view.git(*DIFF, "--raw", "--numstat", "-z", *ends))):
        raise NoEffect(f"Nothing has changed in the folder {view.service}, apart from ignored files.")
    if len(files) > MAX_FILES:
        raise NoEffect(
            f"{len(files):,} files have changed, and a push may change {MAX_FILES:,}. "
            "List installed or generated files in .gitignore."
        )
    patch = await view.git(*DIFF, "--patch", "--find-renames", "--abbrev=12", *ends)
    text, summary, cut = await asyncio.to_thread(_shortened, patch)
    in_ci = await asyncio.to_thread(_in_ci, files, view.service.options.ci_paths)
    notes = {label: [each.path for each in files if each.mode == mode] for mode, label in MODES.items()}
    notes["Binary, or over 5 MB, and so not shown"] = await _binaries(view, files)
    warnings = {
        "It changes CI's configuration, which may run with the repository's secrets once it is pushed": in_ci,
        "It is too long to show whole. These changes are pushed too, but left out below": cut,
    }
    return Diff(text, summary, _sentences(notes), _sentences(warnings))


def _files_in(listing: str) -> list[File]:
    """Git gives two fields for each file's modes and path, and then one for each file's counts."""
    fields = listing.split("\0")[:-1]
    end = len(fields) // 3 * 2
    return [
        File(path, raw.split()[1], raw.split()[3], counts.startswith("-"))
        for raw, path, counts in zip(fields[:end:2], fields[1:end:2], fields[end:], strict=True)
    ]


def _in_ci(files: list[File], further: Sequence[str]) -> list[str]:
    patterns = [f"*/{each.strip('/').lower()}/*" for each in (*CI_PATHS, *further)]
    return [
        file.path
        for file in files
        if file.path.lower() in CI_HOLDERS
        or any(fnmatchcase(f"/{file.path.lower()}/", each) for each in patterns)
    ]


async def _binaries(view: Mirror, files: list[File]) -> list[str]:
    found = [each for each in files if each.is_binary and each.id.strip("0")]
    ids = "".join(f"{each.id}\n" for each in found).encode()
    sizes = (await view.git("cat-file", "--batch-check=%(objectsize)", stdin=ids)).split() if found else []
    return [f"{each.path} ({int(size):,} bytes)" for each, size in zip(found, sizes, strict=True)]


def _shortened(patch: str) -> tuple[str, str, list[str]]:
    """Return the patch, its summary, and the files whose lines are left out.

    The longest go first, so that a large change cannot push a small one out of sight.
    """
    parts = re.split(r"^(?=diff --git )", patch, flags=re.MULTILINE)[1:]
    excess, cut, added, removed = len(patch) - MAX_SHOWN, [], 0, 0
    for index, part in sorted(enumerate(parts), key=lambda each: -len(each[1])):
        header, _, lines = part.partition("\n@@")
        plus, minus = lines.count("\n+"), lines.count("\n-")
        added, removed = added + plus, removed + minus
        if excess > 0 and lines:
            parts[index] = f"{header}\n[Not shown: {plus:,} lines added and {minus:,} removed.]\n"
            excess -= len(lines)
            cut.append(header.partition("\n")[0].rpartition(" b/")[2])
    count = len({each.partition("\n")[0] for each in parts})  # a file that changes its type has two parts
    return "".join(parts), f"{count:,} file{'s' * (count != 1)}, +{added:,} -{removed:,}", cut


def _sentences(lists: dict[str, list[str]]) -> list[str]:
    return [
        f"{label}: {', '.join(paths[:NAMED])}{f' and {len(paths) - NAMED:,} more' * (len(paths) > NAMED)}."
        for label, paths in lists.items()
        if paths
    ]
