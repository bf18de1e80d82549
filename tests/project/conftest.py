import json

import pytest
from drf_spectacular.renderers import OpenApiJsonRenderer
from rest_framework.test import APIClient

from project import rates
from project.api.openapi.serving import OnceGenerator
from project.models import Token


@pytest.fixture
def client_of():
    def make(user):
        client = APIClient(headers={"Authorization": f"Bearer {Token(user=user).issue()}"})
        client.default_format = "json"
        return client

    return make


@pytest.fixture
def plain(client_of, user):
    return client_of(user)


@pytest.fixture
def operator(client_of, root):
    return client_of(root)


@pytest.fixture(scope="session")
def schema():
    return json.loads(OpenApiJsonRenderer().render(OnceGenerator().get_schema(), renderer_context={}))


@pytest.fixture(autouse=True)
def tally(monkeypatch):
    """Each test's requests are counted afresh, in this process, and within one minute."""
    fresh = rates.Tally("")
    monkeypatch.setattr(rates, "tally", lambda: fresh)
    monkeypatch.setattr(rates, "this_minute", lambda: 1)
    return fresh
