from typing import Any

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser

from project.models import Token


class Command(BaseCommand):
    help = "Make the user if needed, and print a new API token."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--superuser", action="store_true")

    def handle(self, username: str, superuser: bool, **_: Any) -> None:
        try:
            User._meta.get_field("username").clean(username, None)
        except ValidationError as error:
            raise CommandError(f"username: {' '.join(error.messages)}") from None
        user, _created = User.objects.get_or_create(
            username=username, defaults={"password": make_password(None)}
        )
        if not user.is_active:
            raise CommandError(f"The user {username} is deactivated.")
        if superuser:
            User.objects.filter(pk=user.pk).update(is_superuser=True, is_staff=True)
        self.stdout.write(Token(user=user).issue())
