"""What can be found wrong with a script without running it."""

import ast
import builtins
from functools import lru_cache

from agents.catalog import TOOLS
from agents.scripts.interpreter import LIMITS, ScriptError, at_line, explained
from agents.scripts.names import ASK, HAND_OVER, tool_named, with_identifiers

BINDERS = ("name", "asname", "arg", "rest")  # the fields in which a node may bind a name


@lru_cache(maxsize=64)  # a map checks it for each row
def fault_in(code: str) -> str:
    """Say what is wrong with its syntax, its imports or the names that it calls, or return ""."""
    from pydantic_monty import Monty

    nodes = _nodes_of(source := with_identifiers(code))
    try:
        with Monty(max_processes=1) as pool:
            with pool.checkout(limits=LIMITS) as session, explained(code, lines_before=1):
                session.feed_start(f"pause()\n{source}")  # all is parsed, and nothing after the pause runs
            for node in nodes:
                if isinstance(node, ast.Import | ast.ImportFrom):
                    with pool.checkout(limits=LIMITS) as session, explained(code, 1 - node.lineno):
                        session.feed_run(ast.unparse(node))
    except ScriptError as error:
        return str(error)
    return _unknown_function(code, nodes)


def _nodes_of(source: str) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the script's Python may be the newer
        return []


def _unknown_function(code: str, nodes: list[ast.AST]) -> str:
    bound = {getattr(node, field, None) for node in nodes for field in BINDERS}
    bound |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    known = bound | {ASK, HAND_OVER, *vars(builtins)}
    for node in nodes:
        match node:
            case ast.Call(func=ast.Name(id=name)) if name not in known and not tool_named(name, TOOLS):
                return f"{at_line(code, node.lineno)}There is no function or tool named {name}."
    return ""
