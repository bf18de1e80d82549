from django.contrib.auth.models import User
from rest_framework.serializers import ValidationError


def usable_username(name: str) -> str:
    if name != User.normalize_username(name) or not name.strip("."):
        raise ValidationError("No login form or address could give this name.")
    return name
