import pytest

from tests.harness.nights import Desk
from tests.harness.tracker import Tracker


@pytest.fixture
def desk(transactional_db, user, scripted, work):
    with Tracker() as tracker:
        yield Desk(user, scripted, work, tracker)
