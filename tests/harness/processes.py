"""Watching processes, and leaving none behind."""

import signal
import subprocess
import uuid

import psutil


def unwind_on_signals():
    """Raise KeyboardInterrupt at SIGTERM too, and at SIGINT even in a background job, which ignores it."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)


def call(command, **options):
    """As `subprocess.call`, but an interruption lets the program tidy up."""
    process = subprocess.Popen(command, **options)
    try:
        return process.wait()
    finally:
        process.terminate()
        process.wait()


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def nap():
    """A command that can be told from any other."""
    return f"sleep 100.{uuid.uuid4().int % 10**9}"


def is_running(command):
    return any(each.info["cmdline"] == command.split() for each in psutil.process_iter(["cmdline"]))
