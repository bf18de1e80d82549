from django.db import connection

from agents.models import Connection
from tests.harness.waiting import free_port
from tests.project.cli.terminal import Said, mark_alive


def examined():
    said = Said("doctor", "--json")
    return {each["check"]: f"{each['state']}: {each['text']}" for each in said.json}, said.error


def test_the_doctor_passes_what_works_and_only_warns_of_missing_programs(scripted, monkeypatch, tmp_path):
    mark_alive()
    monkeypatch.setenv("PATH", str(tmp_path))
    found, error = examined()
    assert list(found) == ["database", "broker", "workers", "beat", "models", "sandbox", "browser", "ocr"]
    assert found["models"] == f"ok: local/scripted at {scripted.url}/v1"
    assert found["ocr"].startswith("warning: There is no OCR")
    assert error is None


def test_the_doctor_says_how_to_mend_what_is_missing(db):
    found, error = examined()
    assert "nightcrew worker" in found["workers"]
    assert "OPENAI_API_KEY" in found["models"]
    assert str(error) == "To mend: workers, beat, models."


def test_the_doctor_asks_the_models_server(scripted):
    scripted.models = ["other"]
    assert "not among the server's models: other" in examined()[0]["models"]
    Connection.objects.update(base_url=f"http://127.0.0.1:{free_port()}")
    assert examined()[0]["models"].startswith("failed: ")


def test_a_database_that_is_out_of_date_gets_advice(db):
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM django_migrations WHERE app = 'project'")
    found, _ = examined()
    assert "nightcrew migrate" in found["database"]
    assert found["workers"].startswith("skipped")
    assert "nightcrew migrate" in str(Said("runs").error)
