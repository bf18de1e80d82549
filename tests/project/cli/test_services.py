"""Services in `apply`, `export` and `doctor`."""

import pytest
from django.core.management import CommandError

from jobs import extras
from jobs.models import Service
from project.cli.terminal.checks import services
from tests.harness.board import FIELDS, board_kind
from tests.project.cli.test_manifest import apply, output_of  # noqa: F401

FILE = """agents:
  - {name: clerk, tools: [board__quay__read]}
services:
  - name: quay
    kind: board
    base_url: https://quay.example
    town: Cork
    pins: 2
"""
KEY = "    secrets: {key: $QUAY_KEY}\n"


@pytest.fixture(autouse=True)
def kind(monkeypatch):
    monkeypatch.setenv("QUAY_KEY", "sesame")
    with board_kind() as kind:
        yield kind


def test_a_service_is_applied_before_its_agent_and_exported_without_its_secret(apply, user):  # noqa: F811
    assert "sesame" not in apply(FILE + KEY)
    assert apply(exported := output_of("export")) == "0 new, 0 changed, 2 unchanged.\n"
    assert ("pins: 2" in exported, "glazed" in exported, "sesame" in exported) == (True, False, False)
    assert "- pins: 2" in apply(FILE.replace("    pins: 2\n", ""))
    service = Service.objects.get()
    assert (service.owner, service.options.pins, service.secrets) == (user, 4, {"key": "sesame"})


def test_an_operators_entry_is_shared_only_if_it_says_so(apply, root):  # noqa: F811
    apply(FILE + "    shared: true\n    users: [plain]\n", "--user=root")
    assert "2 unchanged" in apply(FILE + "    shared: true\n    users: [plain]\n", "--user=root")
    apply(FILE, "--user=root")
    assert [each.owner for each in Service.objects.order_by("pk")] == [None, root]


@pytest.mark.parametrize(
    ("changed", "problem"),
    [
        (FILE.replace("2", "0"), ":8: service quay: pins: Input should be greater"),
        (FILE + KEY.replace("$", ""), ":9: service quay: secrets: A secret does not belong in a file"),
        (FILE + KEY.replace("KEY", "UNSET"), "The variable QUAY_UNSET is not set"),
        (FILE.replace("Cork", "here"), "jobs.run_on_host"),
        (FILE.replace("quay.example", "b.example"), "never follows a new address"),
    ],
)
def test_a_mistake_changes_nothing(apply, changed, problem):  # noqa: F811
    apply(FILE + KEY)
    before = list(Service.objects.values())
    with pytest.raises(CommandError, match=problem):
        apply(changed)
    assert list(Service.objects.values()) == before


def test_the_doctor_tries_each_service(kind, user, root, monkeypatch):
    fields = {name: FIELDS[name] for name in ("kind", "base_url")} | {"settings": {"town": "Cork"}}
    for name, owner, key in ("a", None, "sesame"), ("b", user, "sesame"), ("c", None, "wrong"):
        Service.objects.create(name=name, owner=owner, secrets={"key": key}, **fields)
    assert list(services()) == [
        ("ok", "a: root sees 2 notices."),
        ("ok", "plain's b"),
        ("warning", "c: The key was refused."),
    ]
    monkeypatch.setitem(extras.EXTRAS, "boards", ["no_such_module"])
    kind.extra = "boards"
    assert "nightcrew[boards]" in next(services())[1]
