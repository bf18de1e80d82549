import subprocess
import sys
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.conf.urls.i18n import i18n_patterns
from django.contrib.admin import AdminSite
from django.db import connection
from django.urls import include, path

from jobs.conf import _from_settings, conf
from jobs.packages import NAMES, ROOT
from project.checks import check_project


def ids():
    return [each.id.removeprefix("nightcrew.") for each in check_project()]


def test_each_thing_that_is_missing_is_named(settings, monkeypatch):
    assert ids() == []
    settings.USE_TZ, settings.ROOT_URLCONF = False, "django.contrib.auth.urls"
    conf.redis_url = "rediss://cache"
    monkeypatch.setattr("project.checks.NEEDED", ["absent"])
    monkeypatch.setattr("project.checks.USER_FIELDS", ["is_absent"])
    monkeypatch.setattr(connection, "vendor", "sqlite")
    monkeypatch.setitem(connection.settings_dict, "OPTIONS", {})
    assert ids() == ["E001", "E002", "E004", "E005", "E006", "E007"]


def test_an_unknown_setting_is_named(settings):
    settings.NIGHTCREW = {"redis": "redis://cache"}
    with pytest.raises(Exception, match="NIGHTCREW has no setting 'redis'"):
        _from_settings()


def test_routes_in_a_harmful_place_are_named(settings):
    crew, office = path("crew/", include("project.routes")), path("office/", AdminSite("office").urls)
    settings.USE_I18N = True
    for patterns, found in ([crew, office], []), ([office, crew], ["E009"]), (i18n_patterns(crew), ["E008"]):
        settings.ROOT_URLCONF = tuple(patterns)
        assert ids() == found


def test_a_command_that_hides_or_is_hidden_is_named(tmp_path, monkeypatch):
    (commands := tmp_path / "management/commands").mkdir(parents=True)
    for name in "backup", "restock":
        (commands / f"{name}.py").touch()
    store, ours = SimpleNamespace(name="store", path=tmp_path), list(apps.get_app_configs())
    monkeypatch.setattr(apps, "get_app_configs", lambda: [store, *ours])
    assert [each.msg for each in check_project()] == ["The command backup of store hides Nightcrew's."]
    monkeypatch.setattr(apps, "get_app_configs", lambda: [*ours, store])
    assert [each.msg for each in check_project()] == ["Nightcrew's command backup hides that of store."]


def test_a_package_that_is_hidden_is_named(tmp_path, monkeypatch):
    (tmp_path / "agents.py").touch()
    (tmp_path / "jobs").mkdir()  # a plain folder hides nothing
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    assert [each.msg for each in check_project()] == [
        f"One of Nightcrew's packages hides {tmp_path}/agents.py."
    ]


@pytest.mark.parametrize("name", NAMES)
def test_a_package_that_hides_one_of_ours_is_named(tmp_path, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "__init__.py").touch()
    (tmp_path / "host.py").write_text('INSTALLED_APPS = ["jobs", "agents", "project"]')
    command = [sys.executable, "-m", "django", "check", "--settings", "host"]
    done = subprocess.run(command, cwd=tmp_path, env={"PYTHONPATH": ROOT}, capture_output=True, text=True)
    assert f"{name}/__init__.py hides Nightcrew's package {name}." in done.stderr.splitlines()[-1]
