"""Reads and writes YAML 1.2. PyYAML follows 1.1, in which `on` is true and `7:30` is 450."""

import difflib
import math
import re
from typing import Any

import yaml
from yaml.composer import ComposerError

from project.api.support.local import Json

# Whatever else is written without quotes is text: `no`, `007`, a date.
SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(?:0|[1-9][0-9]{0,30})",
    "float": r"[-+]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": r"<<",
}


class Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: Any = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if tag := getattr(event, "tag", None):
            problem = f"tags such as {tag} are not read. Put text that begins with ! in quotes"
            raise ComposerError(problem=problem, problem_mark=event.start_mark)
        return super().compose_node(parent, index)


class Dumper(yaml.SafeDumper):
    """Quotes what either version would take for something other than text."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


for _name, _pattern in SCALARS.items():
    for _class in (Loader, Dumper):
        _class.add_implicit_resolver(f"tag:yaml.org,2002:{_name}", re.compile(rf"(?:{_pattern})\Z"), None)


def as_yaml(document: Json) -> str:
    text = yaml.dump(document, Dumper=Dumper, allow_unicode=True, sort_keys=False, width=math.inf)
    # PyYAML leaves some invisible characters as they are. They are within double quotes, where escapes work.
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


def difference(before: Json | None, after: Json) -> str:
    old, new = as_yaml(before).splitlines() if before else [], as_yaml(after).splitlines()
    _, _, _, *lines = list(difflib.unified_diff(old, new, lineterm="", n=2)) or ["", "", ""]
    return "\n".join("  …" if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines)


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """Write multi-line text as a block, and escape invisible characters so that editors keep them."""
    if not text.replace("\n", "").isprintable():
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"')
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


Dumper.add_representer(str, _represent_text)
