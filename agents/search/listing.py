"""Which of a folder's files are worth listing and searching."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from pathspec import GitIgnoreSpec

from jobs.files.workspace import Entry, FileError, Workspace

CLUTTER = re.compile(
    r"(?:^|/)(?:(?:\.git|\.hg|\.svn|\.venv|node_modules|__pycache__|__MACOSX)/"
    r"|(?:\.DS_Store|Thumbs\.db|desktop\.ini|~\$[^/]*|\._[^/]*|\.[0-9a-f]{32}\.draft)$)"
)
MAX_RULE_BYTES = 32_000
MAX_WILDCARDS = 3  # in a rule, since each one multiplies the time that a crafted name takes to match


def visible(workspace: Workspace) -> list[Entry]:
    return visible_among(workspace.files(), workspace)


def visible_among(entries: list[Entry], workspace: Workspace) -> list[Entry]:
    def read(path: str) -> bytes:
        with suppress(FileError), workspace.view(path) as content:
            return content[:MAX_RULE_BYTES]
        return b""

    kept = set(without_clutter([each.path for each in entries], read))
    return [each for each in entries if each.path in kept]


def without_clutter(paths: Iterable[str], read: Callable[[str], bytes]) -> list[str]:
    """Leave out version control, virtual environments, what systems strew, and what a .gitignore names."""
    paths = [path for path in paths if not CLUTTER.search(path)]
    environments = tuple(filter(None, _folders_with("pyvenv.cfg", paths)))
    paths = [path for path in paths if not path.startswith(environments)]
    rules = {folder: _rules_in(read(f"{folder}.gitignore")) for folder in _folders_with(".gitignore", paths)}
    return [path for path in paths if not _is_ignored(path, rules)] if rules else paths


def _folders_with(name: str, paths: list[str]) -> list[str]:
    return [path.removesuffix(name) for path in paths if path == name or path.endswith(f"/{name}")]


def _rules_in(content: bytes) -> GitIgnoreSpec:
    def valid(lines: list[str]) -> Iterator[str]:
        for line in lines:
            with suppress(ValueError, re.error):
                if len(re.findall(r"\*+", line)) <= MAX_WILDCARDS and GitIgnoreSpec.from_lines([line]):
                    yield line

    return GitIgnoreSpec.from_lines(
        valid(content[:MAX_RULE_BYTES].decode("utf-8-sig", "replace").splitlines())
    )


def _is_ignored(path: str, rules: dict[str, GitIgnoreSpec]) -> bool:
    """As in git, the nearest .gitignore that names a file decides."""
    folder = path
    while folder:
        folder = folder[: folder.rfind("/", 0, -1) + 1]
        if folder in rules and (verdict := rules[folder].check_file(path[len(folder) :]).include) is not None:
            return verdict
    return False
