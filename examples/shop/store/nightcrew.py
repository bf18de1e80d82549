"""The support agent's tools. Nightcrew imports this module, as Django does `admin.py`."""

from django.db.models import QuerySet

from agents.tools.registry import Call, ToolError, tool
from store.models import Order
from store.tasks import confirm_refund


def _orders_of(call: Call) -> QuerySet[Order]:
    """The customer comes from the run, and never from what the model says."""
    if not call.subject:
        raise ToolError("This conversation is with no customer.")
    return Order.objects.filter(customer=call.subject)


def _refundable(call: Call, order: int) -> Order:
    if found := _orders_of(call).filter(pk=order, is_refunded=False).first():
        return found
    raise ToolError(f"This customer has no order {order} that can be refunded.")


@tool(effect="read", for_subjects=True, exposes=False)
def list_orders(call: Call) -> list[dict[str, object]]:
    """List the customer's orders."""
    return list(_orders_of(call).values("id", "item", "price", "is_refunded"))


@tool(
    effect="mutate",
    for_subjects=True,
    preview=lambda call, order: f"Refund {_refundable(call, order)}.",
    exposes=False,
)
def refund(call: Call, order: int) -> str:
    """Refund one of the customer's orders in full."""
    Order.objects.filter(pk=_refundable(call, order).pk).update(is_refunded=True)
    confirm_refund.delay(order)
    return "Refunded."
