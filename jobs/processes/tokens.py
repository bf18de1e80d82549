"""A run's token: signed rather than stored, and good for as long as the attempt that it names is running."""

from uuid import UUID

from django.core import signing

from jobs.models import Run

PREFIX = "ncr_"
SALT = "nightcrew.run-token"


def token_for(run: Run, fence: UUID) -> str:
    return PREFIX + signing.Signer(salt=SALT, sep=".").sign(f"{run.pk.hex}-{fence.hex}")


def run_of_token(token: str) -> Run | None:
    try:
        run_id, fence = signing.Signer(salt=SALT, sep=".").unsign(token.removeprefix(PREFIX)).split("-")
    except signing.BadSignature:
        return None
    running = Run.objects.filter(status=Run.Status.RUNNING, stop__isnull=True, principal__is_active=True)
    return running.select_related("principal").filter(pk=run_id, fence=fence).first()
