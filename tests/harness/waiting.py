import inspect
import socket
import time


def until(condition, seconds=120):
    """Return the condition's first true value. The limit only keeps a broken test from hanging."""
    deadline, pause = time.monotonic() + seconds, 0.01
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never came true: {inspect.getsource(condition).strip()}"
        time.sleep(pause := min(1.5 * pause, 0.2))
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
