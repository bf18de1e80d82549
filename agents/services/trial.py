"""Testing a service, for its button, its route and `doctor`."""

import asyncio
import logging
from typing import NamedTuple

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from agents.catalog import ToolError
from jobs import extras
from jobs.models import Service
from jobs.models.service import SERVICE_KINDS
from jobs.outcomes import Failed
from jobs.schemas import reason_of
from jobs.text.storable import storable

logger = logging.getLogger(__name__)

MOST_SECONDS = 30
MOST_CHARACTERS = 1000


class Trial(NamedTuple):
    ok: bool
    detail: str  # what was found, or the cause of the failure


async def try_service(service: Service, user: User) -> Trial:
    if service.kind not in SERVICE_KINDS:
        return Trial(False, f"No plugin in NIGHTCREW_PLUGINS has the kind {service.kind}.")
    if service.driver.extra and (problem := extras.missing(service.driver.extra)):
        return Trial(False, problem)
    seconds = min(service.timeout, MOST_SECONDS)
    try:
        async with asyncio.timeout(seconds):
            ok, detail = True, await service.driver.test(service, user)
    except TimeoutError:
        ok, detail = False, f"{service} did not answer within {seconds} s. Check its host and its port."
    except (ToolError, Failed, ValidationError) as error:
        ok, detail = False, reason_of(error)
    except Exception as error:  # its message may quote a secret
        logger.exception("Could not test the service %s", service)
        ok, detail = False, f"The test broke with {type(error).__name__}. The server's log has the details."
    detail = detail.replace(service.base_url, service.shown_url)
    return Trial(ok, storable(" ".join(detail.split()))[:MOST_CHARACTERS])
