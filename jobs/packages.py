"""Naming a package of a host project that has the name of one of Nightcrew's."""

import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

NAMES = ("project", "agents", "jobs")
ROOT = Path(__file__).resolve().parents[1]


def require_own() -> None:
    """Django would stop at a failed import, before any check could say why."""
    for name in NAMES:
        spec = find_spec(name)
        if spec and spec.origin and Path(spec.origin).resolve().parent != ROOT / name:
            raise ImproperlyConfigured(f"{spec.origin} hides Nightcrew's package {name}. Rename yours.")


def hidden() -> Iterator[str]:
    """The files of the packages that Nightcrew's hide, other than another copy of it."""
    for folder in dict.fromkeys(Path(each).resolve() for each in sys.path):
        if not (folder / "jobs" / "conf.py").exists():
            specs = (PathFinder.find_spec(name, [str(folder)]) for name in NAMES)
            yield from (spec.origin for spec in specs if spec and spec.origin)
