"""`demo` and `visual` change a part of their work."""

import pytest

from jobs.conf import conf
from jobs.starting import start
from tests.harness.model import say, use

SVG = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 400 200'><text x='20' y='50'>{}</text></svg>"


@pytest.mark.parametrize(
    ("kind", "input", "tool", "field", "source"),
    [("visual", {}, "svg", "svg", SVG), ("demo", {"title": "T"}, "demo", "html", "<p title='x'>{}</p>")],
    ids=["visual", "demo"],
)
def test_edits_build_on_each_other_and_a_refused_one_changes_nothing(
    user, work, scripted, tmp_path, kind, input, tool, field, source
):
    conf.home, conf.chromium = tmp_path, "no-such-browser"

    def edit(old, new):
        return use(f"edit_{tool}", old=old, new=new)

    steps = edit("a", "b"), use(f"submit_{tool}", **{field: source.format("Oban Oban")})
    steps += (
        edit("Oban", "Hull"),
        edit("'>Oban", "'>Cork"),
        edit("Cork Oban", "Cork Bari"),
        edit("Oban", "Hull"),
    )
    run = work(start(kind, input | {"brief": scripted.script(*steps, last := say("Done."))}, principal=user))
    told = last.requests[0].texts("tool")
    assert ">Cork Bari<" in " ".join(run.result[field].split()).replace("> ", ">").replace(" <", "<")
    assert (f"submit_{tool}" in told[0], "2 times" in told[2], "0 times" in told[5]) == (True, True, True)
