"""Amounts of money, for people to read."""

from decimal import Decimal

CENT, SMALLEST = Decimal("0.01"), Decimal("0.0001")


def in_dollars(amount: Decimal | float) -> str:
    """To the cent. Less than a cent has the digits that it needs, so that it does not read as free."""
    exact = Decimal(str(amount))
    if 0 < exact < SMALLEST:
        return f"< ${SMALLEST}"
    return f"${exact:.4f}".rstrip("0") if 0 < exact < CENT else f"${exact:,.2f}"
