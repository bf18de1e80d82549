"""The optional parts of an installation, and what to say when one is missing."""

from importlib.util import find_spec

from jobs.outcomes import Failed

# For each extra in pyproject.toml, the modules that it brings.
EXTRAS = {
    "bedrock": ["botocore"],
    "browser": ["playwright"],
    "calendar": ["icalendar", "recurring_ical_events"],
    "charts": ["matplotlib", "python_calamine"],
    "flower": ["flower"],
    "mail": ["aiosmtplib", "imapclient"],
    "notifications": ["apprise"],
    "office": ["anydoc", "python_calamine", "xlsxwriter"],
    "pdf": ["pypdfium2"],
    "postgresql": ["psycopg", "psycopg_pool"],
    "slack": ["slack_sdk"],
    "sql": ["psycopg", "pymysql", "sqlglot", "xlsxwriter"],
    "telegram": ["telegram"],
    "vertex": ["google", "google.auth", "requests"],
    "visual": ["resvg_py", "py_svg_hush"],
}


def advice(extra: str) -> str:
    return f"The extra {extra} is not installed. Install Nightcrew as nightcrew[{extra}], or nightcrew[all]."


def missing(extra: str) -> str:
    """Say how to get the extra, or return "" if it is installed."""
    return "" if all(map(find_spec, EXTRAS[extra])) else advice(extra)


def require(extra: str) -> None:
    if problem := missing(extra):
        raise Failed("not_configured", problem)
