import yaml

from tests.project.cli.test_manifest import output_of


def test_named_files_and_a_header_are_applied_and_exported(user, tmp_path):
    job = {"kind": "agent", "input": {"prompt": "Go."}}
    wires = {
        "triggers": [{"on": "news", "task": "b", "files": ["fees.csv"]}],
        "webhook": {"signature": "header", "header": "X-Token"},
    }
    tasks, file = [{"name": "a", **job, **wires}, {"name": "b", **job}], tmp_path / "crew.yaml"
    file.write_text(yaml.safe_dump({"tasks": tasks}))
    output_of("apply", file)
    file.write_text(exported := output_of("export"))
    assert all(each in exported for each in ("news", "fees.csv", "X-Token"))
    assert output_of("apply", file) == "0 new, 0 changed, 2 unchanged.\n"
