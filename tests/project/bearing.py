from rest_framework.test import APIClient


def bearing(secret):
    client = APIClient(headers={"Authorization": f"Bearer {secret}"})
    client.default_format = "json"
    return client
