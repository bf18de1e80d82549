import difflib
import math

import yaml

from project.manifest.syntax import Dumper
from project.terminal.api import Json


def as_yaml(document: Json) -> str:
    text = yaml.dump(document, Dumper=Dumper, allow_unicode=True, sort_keys=False, width=math.inf)
    # PyYAML leaves some invisible characters as they are. They are within double quotes, where escapes work.
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


def difference(before: Json | None, after: Json) -> str:
    old, new = as_yaml(before).splitlines() if before else [], as_yaml(after).splitlines()
    _, _, _, *lines = list(difflib.unified_diff(old, new, lineterm="", n=2)) or ["", "", ""]
    return "\n".join("  …" if line.startswith("@@") else f"{line[0]} {line[1:]}" for line in lines)


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """Lines stay lines. What cannot be seen is spelled out, so that it survives a terminal and an editor."""
    if not text.replace("\n", "").isprintable():
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"')
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


Dumper.add_representer(str, _represent_text)
