"""Bubblewrap: a command sees the system's programs and its workspace, and nothing of the server's."""

import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import psutil

from jobs.conf import conf
from jobs.files.workspace import MOUNT_POINT, Workspace
from jobs.outcomes import Failed

SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"]
SYSTEM_SETTINGS = [
    "alternatives",
    "fonts",
    "ld.so.cache",
    "localtime",
    "mime.types",
    "ssl/certs",
    "ssl/openssl.cnf",
]
NETWORK_SETTINGS = ["/etc/hosts", "/etc/pki/ca-trust", "/etc/pki/tls/certs"]
VARIABLES = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8"}
SCRATCH_BYTES = 500_000_000
MAX_OUTPUT_BYTES = 200_000_000
LOGS = "/logs"

HOW_TO_GET_ONE = (
    "Install bubblewrap 0.8 or later on the workers, and allow unprivileged user namespaces. "
    "docs/security.md says how. NIGHTCREW_SANDBOX=none runs commands unconfined, for those who may."
)


def isolation() -> list[str]:
    """Return the start of a bubblewrap command line. The caller may add more mounts."""
    flags = "--unshare-all --unshare-user --disable-userns --cap-drop ALL --new-session --die-with-parent"
    line = [shutil.which("bwrap") or "bwrap", *flags.split(), "--uid", "1000", "--gid", "1000"]
    line += ["--hostname", "sandbox"]
    line += ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]
    for folder in ("/tmp", "/dev/shm"):
        line += ["--size", str(SCRATCH_BYTES), "--tmpfs", folder]
    for path in SYSTEM + [f"/etc/{name}" for name in SYSTEM_SETTINGS]:
        line += ["--ro-bind-try", path, path]
    for folder in _own_folders_among_the_systems():
        line += ["--tmpfs", folder, "--remount-ro", folder]
    return [*line, "--remount-ro", "/dev"]


def _own_folders_among_the_systems() -> Iterator[str]:
    """Yield the server's folders under /usr, such as /usr/src/app, which may hold a `.env` to hide."""
    own = {conf.home, Path.cwd(), Path.home().resolve()}
    for folder in own:
        is_programs = folder.name in ("bin", "sbin", "lib", "local")
        if (
            folder.is_dir()
            and Path("/usr") in folder.parents
            and not (is_programs or own & set(folder.parents))
        ):
            yield str(folder)


@cache
def require_sandbox() -> None:
    """Fail unless bubblewrap works. Only success is cached, so installing it needs no restart."""
    try:
        line = [*isolation(), "prlimit", "--core=0", "true"]
        tried = subprocess.run(line, capture_output=True, text=True, timeout=30, env=VARIABLES)
        problem = tried.returncode and (tried.stderr.strip() or f"it exited with {tried.returncode}")
    except (OSError, subprocess.TimeoutExpired):
        problem = "bubblewrap is not installed, or does not start"
    if problem:
        raise Failed(
            "not_configured", f"There is no sandbox to run commands in ({problem}). {HOW_TO_GET_ONE}"
        )


@dataclass
class Sandbox:
    workspace: Workspace
    logs: Sequence[Path] = ()
    network: bool = False
    host_lists: Sequence[Sequence[str]] = ()  # the network reaches only what is on every one of these
    registries: bool = False  # and it may download from the usual package registries
    read_only: Mapping[str, Path] = field(default_factory=dict)  # further folders, by where they are shown
    size_before: int = 0

    def prepare(self) -> None:
        if conf.sandbox != "none":
            require_sandbox()
        self.workspace.made()
        self.size_before = self.workspace.size()

    def command_line(self, mounts: Sequence[str] = ()) -> list[str]:
        """A shell that reads its script from standard input."""
        shell = [shutil.which("bash", path=VARIABLES["PATH"]) or "sh", "-c", 'eval "$(cat)"']
        if conf.sandbox == "none":
            return shell
        line = [*isolation(), *mounts, "--bind", str(self.workspace.root), MOUNT_POINT, "--dir", LOGS]
        for path in NETWORK_SETTINGS if self.network else ():
            line += ["--ro-bind-try", path, path]
        for shown, folder in self.read_only.items():
            line += ["--ro-bind", str(folder), shown]
        for log in self.logs:
            line += ["--ro-bind-try", str(log), f"{LOGS}/{log.name}"]
        limits = {
            "nproc": conf.sandbox_processes,
            "data": conf.sandbox_memory_bytes,
            "fsize": conf.workspace_bytes,
            "core": 0,
        }
        line += ["--remount-ro", "/", "--chdir", MOUNT_POINT, "nice", "prlimit"]
        return [*line, *(f"--{name}={most}" for name, most in limits.items()), *shell]

    def excess(self, pid: int, output_bytes: int) -> str:
        """Describe the limit that the process tree exceeds. The kernel's are per process, and exempt root."""
        tree = []
        with suppress(psutil.Error):
            tree = psutil.Process(pid).children(recursive=True)
        if len(tree) > conf.sandbox_processes:
            return f"more than {conf.sandbox_processes} processes"
        if all(_memory(tree, exact) > conf.sandbox_memory_bytes for exact in (False, True)):
            return f"more than {conf.sandbox_memory_bytes / 10**6:g} MB of memory"
        return (
            f"more than {MAX_OUTPUT_BYTES // 10**6} MB of output" if output_bytes > MAX_OUTPUT_BYTES else ""
        )

    def overflow(self) -> str:
        """Describe the size limit, if the workspace has grown past it. One that began too full may shrink."""
        is_over = self.workspace.size() > max(conf.workspace_bytes, self.size_before)
        return f"more than {conf.workspace_bytes / 10**6:g} MB in the workspace" if is_over else ""


def _memory(tree: list[psutil.Process], exact: bool) -> int:
    """Add up the processes' memory. Unless `exact`, a shared page counts once for each process."""
    total = 0
    for process in tree:
        with suppress(psutil.Error):
            size = process.memory_info().rss
            with suppress(psutil.AccessDenied, AttributeError):
                size = process.memory_full_info().pss if exact else size
            total += size
    return total


def script_for(command: str, variables: Mapping[str, str]) -> str:
    """Export the variables inside the sandbox, so that one such as LD_PRELOAD cannot affect bubblewrap."""
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    return f"{exports}eval {shlex.quote(command)} 2>&1"
