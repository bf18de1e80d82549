"""`make docs`: writes the manual's tables from the code, each under its `<!-- make docs: NAME -->`."""

import argparse
import ast
import inspect
import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import django
from django.core.management import get_commands, load_command_class

from agents.presets import CLOUDS, PRESETS
from jobs.defaults import Settings
from project.standalone.environment import OTHER_KEY_VARIABLES

MANUAL = sorted((Path(__file__).parents[1] / "docs").glob("*.md"))
MARKED_TABLE = re.compile(r"^(<!-- make docs: (\w+) -->\n)(?:\|.*\n)*", re.MULTILINE)

Rows = Iterator[tuple[str, ...]]  # the first is the header


def settings() -> Rows:
    yield "variable", "meaning", "default"
    for field, after in pairwise(ast.parse(inspect.getsource(Settings)).body[0].body):
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
            meaning, variables = " ".join(after.value.value.split()), f"`NIGHTCREW_{field.target.id.upper()}`"
            if named := re.fullmatch(r"((?:`[A-Z_]+`(?:, )?)+): (.*)", meaning):
                variables, meaning = named.groups()
            yield variables, meaning, _default(field.value)


def _default(value: ast.expr) -> str:
    """Read from the source, since some values depend on the machine."""
    match value:
        case ast.Name("CORES"):
            return "1 per core"
        case ast.BinOp(ast.Constant(number), ast.Mult(), ast.Name(unit)):
            return {"CORES": f"{number} per core", "MEGABYTE": str(number)}[unit]
        case ast.Call():
            return ""
    default = ast.literal_eval(value)
    if isinstance(default, tuple):
        return _code(default)
    return _code([default]) if default and isinstance(default, str) else str(default).lower()


def connections() -> Rows:
    yield "connection", "key", "address"
    for name in map(str.upper, [*PRESETS, *CLOUDS]):
        keys = filter(None, [f"{name}_API_KEY", OTHER_KEY_VARIABLES.get(name)])
        yield _code([name.lower()]), _code(keys, " or "), _code([f"{name}_BASE_URL"])


def tools() -> Rows:
    from agents.catalog import TOOLS
    from jobs.rights import EFFECTS

    yield "effect", "tools"
    built_in = sorted((name, tool) for name, tool in TOOLS.items() if tool.built_in)
    for effect in EFFECTS:
        calls = [f"{name}({_fields(tool.schema())})" for name, tool in built_in if tool.effect == effect]
        yield _code([effect]), _code(calls)


def kinds() -> Rows:
    from jobs.registry import JOBS

    yield "kind", "input", "result"
    for name, job in sorted(JOBS.items()):
        if not job.internal and not job.function.__module__.startswith("tests."):
            shapes = _fields(job.input_type.model_json_schema()), ", ".join(job.result_type.model_fields)
            yield _code([name]), *(_code([each]) for each in shapes)


def commands() -> Rows:
    yield "command", "does"
    for name in sorted(name for name, app in get_commands().items() if app == "project"):
        command = load_command_class("project", name)
        actions = command.create_parser("nightcrew", name)._actions
        verbs = [verb for each in actions if each.nargs == argparse.PARSER for verb in each.choices]
        yield _code([f"{name} [{'/'.join(verbs)}]" if verbs else name]), command.help


def _fields(schema: dict) -> str:
    return ", ".join(
        name if name in schema.get("required", ()) else f"{name}?" for name in schema["properties"]
    )


def _code(names: Iterable[str], between: str = ", ") -> str:
    return between.join(f"`{name}`" for name in names)


TABLES: dict[str, Callable[[], Rows]] = {
    each.__name__: each for each in (settings, connections, tools, kinds, commands)
}


def renewed(page: str) -> str:
    def table(marked: re.Match[str]) -> str:
        header, *rows = TABLES[marked[2]]()
        return marked[1] + "".join(
            f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows]
        )

    return MARKED_TABLE.sub(table, page)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    for path in MANUAL:
        path.write_text(renewed(path.read_text()))
