from agents.proposals.actions import can_be_retried, may_have_acted

__all__ = ["can_be_retried", "may_have_acted"]
