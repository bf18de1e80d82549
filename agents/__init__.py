"""All that knows of language models: conversations, the agent loop, tools and sub-agents."""

from importlib.util import find_spec
from pathlib import Path

# `jobs.packages` names any other clash, but cannot be imported in this one.
_jobs = find_spec("jobs")
if _jobs and _jobs.origin and Path(_jobs.origin).resolve().parents[1] != Path(__file__).resolve().parents[1]:
    raise ImportError(f"{_jobs.origin} hides Nightcrew's package jobs. Rename yours.")
