from django.db import DatabaseError, InterfaceError, OperationalError

LIMIT_EXCEEDED = "54"
READ_ONLY, IDLE_IN_TRANSACTION = "25006", "25P03"


def is_outage(error: BaseException) -> bool:
    """Whether the fault lies with the database's present state, so that the same work can succeed later."""
    state = getattr(error.__cause__, "sqlstate", None) or ""
    if isinstance(error, OperationalError | InterfaceError):
        return not state.startswith(LIMIT_EXCEEDED)
    return isinstance(error, DatabaseError) and state in (READ_ONLY, IDLE_IN_TRANSACTION)
