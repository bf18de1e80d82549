from contextlib import suppress

import psutil
import pytest

from agents.browser import chromium
from tests.harness.services import MissingProgram


@pytest.fixture
def browser(settings, tmp_path):
    settings.HOME = tmp_path
    if problem := chromium.browser_problem():
        raise MissingProgram(problem)


def browsers_under(pid):
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if "chrom" in process.name() else []
    return found
