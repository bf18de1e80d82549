"""`--quick` keeps the tests that need no database and start no process."""

import sys

import pytest

SLOW_FIXTURES = {"stack", "migrated", "db", "transactional_db", "django_db_setup", "browser"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help=__doc__)


def pytest_collection_modifyitems(config, items):
    if config.option.quick:
        config.hook.pytest_deselected(items=list(filter(is_slow, items)))
        items[:] = [item for item in items if not is_slow(item)]


def is_slow(item):
    return SLOW_FIXTURES.intersection(item.fixturenames) or item.get_closest_marker("django_db")


@pytest.fixture(scope="session", autouse=True)
def no_processes(pytestconfig):
    """Which tests start one is known only when they try."""
    if pytestconfig.option.quick:
        sys.addaudithook(lambda event, _: event == "subprocess.Popen" and pytest.skip("It starts a process."))
