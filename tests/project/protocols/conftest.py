import uuid

import pytest

from tests.harness.protocols import openai_client, token_in


@pytest.fixture
def person(stack):
    """The REST API for a new user, who has nothing yet."""
    return stack.user(f"user-{uuid.uuid4().hex[:8]}")


@pytest.fixture
def client(stack, api):
    with openai_client(stack.url, token_in(api)) as client:
        yield client


@pytest.fixture
def persons(stack, person):
    with openai_client(stack.url, token_in(person)) as client:
        yield client
