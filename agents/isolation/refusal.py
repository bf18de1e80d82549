"""How a reader's program says what is wrong with its input."""

import sys
from typing import NoReturn

REFUSAL = 3


def refuse(reason: str) -> NoReturn:
    """Exit with a reason that follows the input's name in a sentence, such as "is damaged"."""
    print(f"\n{reason}", file=sys.stderr)
    sys.exit(REFUSAL)
