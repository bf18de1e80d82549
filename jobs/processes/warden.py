"""A program: `warden.py WORKER_PID SECONDS LONGEST_LINE COMMAND...` runs a command and ends its processes.

They are ended when the command exits, at SIGTERM, when the seconds are up, when the worker dies,
and when a line of output has more bytes than LONGEST_LINE, unless that is 0.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading
import time

import psutil

PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 1


class Warden:
    def __init__(self, argv: list[str], longest_line: int) -> None:
        self.told_to_end = False
        self.exit_code: int | None = None
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: setattr(self, "told_to_end", True))
        if sys.platform == "linux":  # orphans then become this process's children, however they detach
            ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        output = subprocess.PIPE if longest_line else None
        self.command = subprocess.Popen(argv, stdout=output, start_new_session=True)
        self.relay = threading.Thread(target=self.relay_lines, args=[longest_line], daemon=True)
        if longest_line:
            self.relay.start()

    def relay_lines(self, longest: int) -> None:
        """Copy the command's output, and end it if a line is too long for the reader to buffer."""
        assert self.command.stdout
        with contextlib.suppress(BrokenPipeError), open(1, "wb", closefd=False) as output:
            while line := self.command.stdout.readline(longest + 1):
                if len(line) > longest:
                    print(f"It sent a line of more than {longest:,} bytes.", file=sys.stderr)
                    self.told_to_end = True
                    return
                output.write(line)
                output.flush()

    def watch(self, worker: int, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.reap() and self.exit_code is None:
            if self.told_to_end or os.getppid() != worker or time.monotonic() > deadline:
                return
            time.sleep(0.03)

    def reap(self) -> bool:
        """Collect the children that have ended, and say whether any are left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.command.pid:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self.exit_code = code if code >= 0 else 128 - code
        except ChildProcessError:
            return False
        return True

    def end_all(self) -> None:
        self.send(signal.SIGTERM)
        began = time.monotonic()
        while self.reap() and time.monotonic() - began < 5 * GRACE_SECONDS:
            if time.monotonic() - began > GRACE_SECONDS:
                self.send(signal.SIGKILL)
            time.sleep(0.03)
        if self.relay.is_alive():
            self.relay.join(GRACE_SECONDS)

    def send(self, number: int) -> None:
        descendants = psutil.Process().children(recursive=True)
        if sys.platform != "linux":
            with contextlib.suppress(OSError):
                os.killpg(self.command.pid, number)
        for process in descendants:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)


def main(worker: str, seconds: str, longest_line: str, *argv: str) -> int:
    try:
        warden = Warden(list(argv), int(longest_line))
    except OSError as error:
        print(f"Cannot run {argv[0]}: {error.strerror}", file=sys.stderr)
        return 126
    warden.watch(int(worker), float(seconds))
    warden.end_all()
    return 128 + signal.SIGKILL if warden.exit_code is None else warden.exit_code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
