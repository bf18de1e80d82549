"""Whether a text is one query that only reads, as far as its syntax tells."""

import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

WRITING = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.TruncateTable, exp.Command, exp.Into, exp.Lock)
# The databases' own functions that change something. What a user's function does cannot be seen.
ACTING = re.compile(
    r"nextval|setval|set_config|setseed|dblink\w*|query_to_xml\w*|load_extension|load_file|get_lock|writefile|system\$\w+"
    r"|lo_(?!get$)\w+|lowrite|pg_(?:try_)?advisory\w+|pg_stat_reset\w*|pg_stat_statements_reset"
    r"|pg_(?:terminate|cancel|reload|rotate|switch|promote|create|drop|notify|sleep|backup|file|logical)\w*",
    re.IGNORECASE,
)


class InvalidSql(Exception):
    """The text is not one query that only reads. The message says why."""


def parse_reading(text: str, dialect: str) -> exp.Query:
    statements = _parse(text, "postgres" if dialect == "postgresql" else dialect)
    if len(statements) != 1:
        raise InvalidSql(f"It must be one statement, and is {len(statements)}.")
    [statement] = statements
    if not isinstance(statement, exp.Query):
        raise InvalidSql("It must be a SELECT, and only read.")
    for node in statement.walk():
        if deed := _deed(node):
            raise InvalidSql(f"It must only read, and has {deed}.")
        if isinstance(node, exp.Select) and not node.expressions:
            raise InvalidSql("A SELECT in it selects nothing.")
    return statement


def _parse(text: str, dialect: str) -> list[exp.Expr]:
    try:
        parsed = sqlglot.parse(text, read=dialect)
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        place = f" at line {first['line']}, near {first['highlight']!r}" if first.get("line") else ""
        raise InvalidSql(f"It does not parse{place}: {first.get('description', error)}.") from None
    except (SqlglotError, RecursionError) as error:
        raise InvalidSql(f"It does not parse: {error}.") from None
    return [each for each in parsed if each and not isinstance(each, exp.Semicolon)]


def _deed(node: exp.Expr) -> str:
    if isinstance(node, WRITING):
        return "a locking clause" if isinstance(node, exp.Lock) else node.key.upper()
    is_sequence = isinstance(node, exp.Column) and node.table and node.name.lower() == "nextval"
    name = (
        node.sql_name() if isinstance(node, exp.Func) and not isinstance(node, exp.Anonymous) else node.name
    )
    return (
        f"a call of {name}" if (isinstance(node, exp.Func) or is_sequence) and ACTING.fullmatch(name) else ""
    )


def tables_of(statement: exp.Query) -> list[str]:
    own = {each.alias.lower() for each in statement.find_all(exp.CTE)}
    return sorted(
        {each.name for each in statement.find_all(exp.Table) if each.name.lower() not in {"", *own}}
    )
