from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.utils import timezone

validate_name = RegexValidator(
    r"\A\w[\w.-]*\Z", "Use letters, digits, '_', '.' and '-', and begin with a letter or a digit."
)


def validate_future(moment: datetime) -> None:
    if not (moment > timezone.now() and moment.year < 3000):
        raise ValidationError("That time has passed, or is after the year 2999.")


def between(low: float, high: float) -> list[Any]:
    return [MinValueValidator(low), MaxValueValidator(high)]
