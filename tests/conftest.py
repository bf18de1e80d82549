import contextlib
import gc
import os
from urllib.parse import urlsplit

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from jobs.conf import conf
from tests.harness.processes import unwind_on_signals
from tests.harness.services import MissingProgram, scratch_database
from tests.harness.stack import Stack
from tests.harness.tracker import Tracker

pytest_plugins = [
    "tests.harness.browsers",
    "tests.harness.databases",
    "tests.harness.in_process",
    "tests.harness.quick",
    "project.testing",
]

unwind_on_signals()

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    if not os.environ.get("DATABASE_URL"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("postgresql")])
        items[:] = [item for item in items if not item.get_closest_marker("postgresql")]


def pytest_collection_finish():
    # Hypothesis draws on the constants of whatever is imported, so a seed's examples would vary with order.
    constants = providers._get_local_constants()
    providers._get_local_constants = lambda: constants
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    if call.excinfo and call.excinfo.errisinstance(MissingProgram):
        call.excinfo = pytest.CallInfo.from_call(
            lambda: pytest.skip(str(call.excinfo.value)), call.when
        ).excinfo
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure: {report.longrepr}"
    if report.failed and (stack := item.funcargs.get("stack")):
        report.sections.append(("the stack's output", stack.output()[-6000:]))
    return report


@pytest.fixture(scope="session")
def stack(worker_id, request):
    """`nightcrew dev` or, if DATABASE_URL and REDIS_URL are set, separate processes on those servers."""
    with contextlib.ExitStack() as cleanup:
        if database := os.environ.get("DATABASE_URL"):
            number = 0 if worker_id == "master" else int(worker_id.removeprefix("gw"))
            redis = urlsplit(os.environ["REDIS_URL"])._replace(path=f"/{15 - number}").geturl()
            database = cleanup.enter_context(scratch_database(database))
            stack = cleanup.enter_context(Stack(DATABASE_URL=database, REDIS_URL=redis))
            stack.start_web()
            stack.spawn("worker")
            stack.spawn("beat")
            stack.start_flower()
        else:
            stack = cleanup.enter_context(Stack())
            stack.begin_with(request.getfixturevalue("migrated"))
            stack.start_dev()
        yield stack


@pytest.fixture
def api(stack):
    return stack.api


@pytest.fixture
def site(stack):
    return stack.site


@pytest.fixture
def tracker(api):
    """A registered service."""
    with Tracker() as tracker:
        api.post("services/", **tracker.fields)
        yield tracker


@pytest.fixture
def model(stack):
    yield stack.model
    refusals, stack.model.refusals = stack.model.refusals, []
    assert refusals == []


@pytest.fixture(autouse=True)
def unsent(monkeypatch):
    """What this process would have sent to the broker. The tests that have a stack cover the sending."""
    from jobs.broker import dispatch
    from jobs.live import updates

    sent = {"publisher": [], "sender": [], "revoker": []}
    for name, items in sent.items():
        monkeypatch.setattr(getattr(dispatch, name), "send", items.append)
    monkeypatch.setattr(updates.courier, "send", lambda _: None)
    return sent


@pytest.fixture(autouse=True)
def restored_conf():
    """A test changes a setting by assigning to `conf`."""
    before = dict(vars(conf))
    yield
    vars(conf).update(before)


@pytest.fixture(autouse=True)
def unknown_servers():
    """A later test's server may get an earlier one's port."""
    from agents.llm import discovery
    from agents.llm.providers import quirks

    discovery._findings.clear()
    quirks._learnt.clear()


@pytest.fixture(autouse=True)
def no_earlier_spending(monkeypatch):
    monkeypatch.setattr("jobs.accounting.allowance._reading", None)
    monkeypatch.setattr("agents.llm.prices._lately", {})


@pytest.fixture
def user(db, django_user_model):
    return django_user_model.objects.create_user("plain")


@pytest.fixture
def root(db, django_user_model):
    return django_user_model.objects.create_superuser("root")


@pytest.fixture
def staff(client, user):
    user.is_staff = True
    user.save()
    client.force_login(user)
    return client
