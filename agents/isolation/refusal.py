"""How a reader's program says what is wrong with its input."""

import sys
from typing import NoReturn

REFUSAL = 3


def refuse(reason: str) -> NoReturn:
    """The reason is the end of a sentence about the input."""
    print(f"\n{reason}", file=sys.stderr)
    sys.exit(REFUSAL)
