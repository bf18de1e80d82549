from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from jobs.secrets import reseal


class Command(BaseCommand):
    help = "Encrypt the stored secrets under the present secret key, so that the old ones can go."

    def handle(self, **_: Any) -> None:
        if not settings.SECRET_KEY_FALLBACKS:
            raise CommandError("Set the new NIGHTCREW_SECRET_KEY and NIGHTCREW_OLD_SECRET_KEYS first.")
        count, unreadable = reseal()
        self.stdout.write(f"Resealed {count} secrets.")
        if unreadable:
            raise CommandError(
                f"No key opens: {', '.join(unreadable)}. Add the key that they were stored under to "
                "NIGHTCREW_OLD_SECRET_KEYS, or enter them again."
            )
