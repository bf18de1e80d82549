from datetime import timedelta
from typing import Any

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.utils import timezone

from jobs.conf import conf
from jobs.models.users import user_named
from jobs.models.validators import validate_username
from jobs.schemas import reason_of
from project.cli.arguments import positive
from project.models.tokens import Scope, Token, checked_scopes


class Command(BaseCommand):
    help = "Print a new API token. The stand-alone project also makes the user if needed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--superuser", action="store_true")
        parser.add_argument("--name", default="", help="what it is for")
        parser.add_argument("--scopes", default=",".join(Scope), help="any of %(default)s (all of them)")
        parser.add_argument("--days", type=positive, help="until it expires (never)")

    def handle(
        self, username: str, superuser: bool, name: str, scopes: str, days: int | None, **_: Any
    ) -> None:
        if len(name) > 100 or (days or 0) > 36_500:
            raise CommandError("--name takes at most 100 characters, and --days at most 36500.")
        try:
            chosen = checked_scopes(scopes.replace(",", " ").split())
        except ValidationError as error:
            raise CommandError(f"--scopes: {error.messages[0]}") from None
        user = user_named(username) or _new_user(username)
        if not user.is_active:
            raise CommandError(f"The user {username} is deactivated.")
        if superuser:
            type(user)._default_manager.filter(pk=user.pk).update(is_superuser=True, is_staff=True)
        expires_at = timezone.now() + timedelta(days) if days else None
        self.stdout.write(Token(user=user, name=name, scopes=chosen, expires_at=expires_at).issue())


def _new_user(username: str) -> User:
    if not conf.stand_alone:
        raise CommandError(f"No user is named {username!r}. Make them as your project makes its users.")
    try:
        User._meta.get_field("username").clean(username, None)
        validate_username(username)
    except ValidationError as error:
        raise CommandError(f"username: {reason_of(error)}") from None
    return User.objects.get_or_create(username=username, defaults={"password": make_password(None)})[0]
