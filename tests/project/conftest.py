import pytest
from rest_framework.test import APIClient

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
