"""The project's settings, cut off from the developer's own variables, `.env` and data."""

import atexit
import contextlib
import gc
import os
import shutil
import tempfile

from agents.presets import CLOUDS, PRESETS

OUTER_ENVIRONMENT = dict(os.environ)

gc.set_threshold(50_000)  # at the usual 700, collecting takes a seventh of the time

_home = tempfile.mkdtemp(prefix="nightcrew-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
_OURS = ("NIGHTCREW_", "OTEL_", "AWS_", "GOOGLE_", *(f"{name.upper()}_" for name in (*PRESETS, *CLOUDS)))
for _name in [name for name in os.environ if name.startswith(_OURS)]:
    del os.environ[_name]
os.environ.update(AWS_EC2_METADATA_DISABLED="true", NO_GCE_CHECK="true")  # no test asks a metadata server
os.environ.update(NIGHTCREW_HOME=_home, NIGHTCREW_PLUGINS="tests.harness.plugin")

with contextlib.chdir(_home):
    from project.settings import *  # noqa: F403
    from project.settings import DATABASES

if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}  # a file, since threads share it
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
