import io
import random
import tracemalloc
import zipfile

import pytest
from django.core.exceptions import ValidationError

from agents.models import Skill
from agents.skills import read_upload
from tests.harness.model import say, use
from tests.harness.samples import zipped
from tests.project.cli.terminal import Said

SKILL = "---\nname: berth-fees\ndescription: Work out berth fees.\n---\nRun scripts/fee.sh.\n"
FOLDER = {
    "SKILL.md": SKILL,
    "references/rates.md": "TWELVE",
    "scripts/fee.sh": "#!/bin/sh\necho FEE-$((12*3))",
}


def upload(api, files):
    return api.http.post("skill-files/", content=zipped(files))


def test_a_skills_files_are_there_read_only_once_it_is_found(stack, model):
    api, rates = stack.user("berther"), "/skills/berth-fees/references/rates.md"
    litter = {
        "__MACOSX/berth-fees/._SKILL.md": "x",
        "berth-fees/.DS_Store": "x",
        "berth-fees/large": bytes(3_000_000),
    }
    made = upload(api, {f"berth-fees/{path}": text for path, text in FOLDER.items()} | litter).json()
    assert made["files"] == ["large", "references/rates.md", "scripts/fee.sh"]
    command = use("run_command", command=f"/skills/berth-fees/scripts/fee.sh; echo x > {rates}")
    steps = (
        use("read_file", path=rates),
        use("search_knowledge", query="berth"),
        use("read_file", path=rates),
        command,
    )
    before, _, after, ran = api.results(api.ask(model.script(*steps)))
    assert ("no collection or skill" in before, after, "FEE-36" in ran, "Read-only" in ran) == (
        True,
        "TWELVE",
        True,
        True,
    )
    assert "/skills/berth-fees/" in command.requests[0].texts("user")[-1]
    assert upload(api, {"SKILL.md": SKILL}).json()["files"] == []


def test_skills_and_rules_reach_an_agent_that_cannot_search(stack, model):
    api = stack.user("narrow")
    upload(api, FOLDER)
    api.post("rules/", name="vat", when="Quoting fees", text="ADD-VAT")
    api.post("rules/", name="tides", when="Sailing", text="MIND-THE-TIDE")
    api.ended(
        api.ask(f"{model.script(step := say('Done.'))}\nWhat are the berth fees?", agent=api.agent(tools=[]))
    )
    told = step.requests[0].texts("user")[-1]
    assert [each in told for each in ("Run scripts/fee.sh.", "ADD-VAT", "MIND-THE-TIDE")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"README.md": "x"}, "has 0 files named SKILL.md"),
        ({"a/SKILL.md": SKILL, "b/SKILL.md": SKILL}, "has 2 files named SKILL.md"),
        ({"SKILL.md": SKILL, "../up": "x"}, "is not a plain path"),
        ({"SKILL.md": SKILL, "a": "x", "a/b": "x"}, "is not a plain path"),
        ({"SKILL.md": SKILL, "zeros": bytes(21_000_000)}, "20 MB in all"),
    ],
    ids=["none", "two", "climbs", "file and folder", "bomb"],
)
def test_a_bad_zip_is_refused_with_the_reason(api, files, complaint):
    assert complaint in upload(api, files).json()["detail"]


def test_a_folder_is_added_from_the_terminal(user, tmp_path):
    for path, text in FOLDER.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    (tmp_path / "link").symlink_to(tmp_path / "SKILL.md")
    assert [Said("skills", "add", tmp_path).out for _ in range(2)] == [
        "berth-fees  2 files  Work out berth fees.\n"
    ] * 2
    assert "No such file" in str(Said("skills", "add", tmp_path / "gone").error)
    Skill.objects.get().delete()


@pytest.mark.parametrize(
    ("method", "reason"), [(zipfile.ZIP_DEFLATED, "damaged"), (zipfile.ZIP_BZIP2, "bzip2")]
)
def test_a_zip_that_lies_about_its_size_is_not_unpacked(method, reason):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        archive.writestr("SKILL.md", bytes(30_000_000))
        archive.infolist()[0].file_size = 10
    tracemalloc.start()
    with pytest.raises(ValidationError, match=reason):
        read_upload(packed.getvalue())
    peak, _ = tracemalloc.get_traced_memory()[1], tracemalloc.stop()
    assert peak < 5_000_000


def test_a_zip_may_be_larger_than_other_bodies(stack):
    skill = "---\nname: large\ndescription: Large.\n---\nRead it."
    packed = zipped({"SKILL.md": skill, "noise.bin": random.Random(0).randbytes(4_000_000)})
    assert stack.user("zipper").send("POST", "skill-files/", content=packed)["files"] == ["noise.bin"]
