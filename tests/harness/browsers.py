from contextlib import suppress

import psutil
import pytest

from agents.isolation.browser import chromium
from jobs.conf import conf
from tests.harness.services import MissingProgram


@pytest.fixture
def browser(tmp_path):
    conf.home = tmp_path
    if problem := chromium.browser_problem():
        raise MissingProgram(problem)


def browsers_under(pid):
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if "chrom" in process.name() else []
    return found
