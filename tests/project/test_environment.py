import os
import re
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

from project.standalone.environment import nightcrew_settings, read_dotenv
from tests.harness.stack import Stack

DOTENV = '# Café\nexport KEY = "sk-a$b#c"\n\nMODEL=openai/größe  # the usual one\nEMPTY=\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_dotenv_file_is_read_as_people_save_it(tmp_path, encoding, newline):
    (tmp_path / ".env").write_text(DOTENV, encoding, newline=newline)
    assert read_dotenv(tmp_path / ".env") == {"KEY": "sk-a$b#c", "MODEL": "openai/größe", "EMPTY": ""}


@pytest.mark.parametrize("line", ["KEY: sk-secret", "KEY='sk-secret", "sk-secret"])
def test_a_line_that_makes_no_sense_is_named_but_not_quoted(tmp_path, line):
    (tmp_path / ".env").write_text(f"A=1\n\n{line}\n")
    with pytest.raises(ImproperlyConfigured, match="Line 3 of") as error:
        read_dotenv(tmp_path / ".env")
    assert "sk-secret" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://user:hunter2@host/name"),
        ("REDIS_URL", "localhost:6379"),
        ("OPENAI_BASE_URL", "http://host:port/"),
        ("OPENAI_API_KEY", "“hunter2”"),
        ("NIGHTCREW_PRIVATE_HOSTS", "intranet"),
        ("NIGHTCREW_LEASE_SECONDS", "soon"),
        ("NIGHTCREW_CORS_ORIGINS", "https://example.com/app"),
        ("NIGHTCREW_SEARCH", "altavista"),
        ("NIGHTCREW_HOME", "/dev/null/home"),
        ("NIGHTCREW_PLUGINS", "no_such_module"),
    ],
)
def test_a_bad_setting_stops_the_program_with_its_name(name, value):
    with Stack(**{name: None}) as stack:
        (stack.folder / ".env").write_text(f"{name}={value}\n")
        done = stack.command("check", check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert name in done.stderr
    assert "hunter2" not in done.stderr


def test_a_variable_is_read_as_the_type_of_its_setting(monkeypatch):
    given = {"max_queued": "5", "grace_seconds": "0.5", "record_traffic": "true", "cli_args": "a, b"}
    monkeypatch.setattr(os, "environ", {f"NIGHTCREW_{name.upper()}": text for name, text in given.items()})
    settings = nightcrew_settings()
    assert [repr(settings[name]) for name in given] == ["5", "0.5", "True", "['a', 'b']"]


def test_each_variable_that_is_read_is_in_the_manual(monkeypatch):
    read = set()
    monkeypatch.setattr(
        "project.standalone.environment.text", lambda name, default="": read.add(name) or default
    )
    nightcrew_settings()
    manual = " ".join(page.read_text() for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
    assert read - set(re.findall(r"\w+", manual)) == set()
