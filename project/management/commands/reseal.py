from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from jobs.conf import conf
from jobs.db.secrets import reseal


class Command(BaseCommand):
    help = "Encrypt the stored secrets under the present secret key, so that the old ones can go."

    def handle(self, **_: Any) -> None:
        new, old = (
            ("NIGHTCREW_SECRET_KEY", "NIGHTCREW_OLD_SECRET_KEYS")
            if conf.stand_alone
            else ("SECRET_KEY", "SECRET_KEY_FALLBACKS")
        )
        if not settings.SECRET_KEY_FALLBACKS:
            raise CommandError(f"Set the new {new} and {old} first.")
        count, unreadable = reseal()
        self.stdout.write(f"Resealed {count} secrets.")
        if unreadable:
            raise CommandError(
                f"No key opens: {', '.join(unreadable)}. Add the key that they were stored under to "
                f"{old}, or enter them again."
            )
