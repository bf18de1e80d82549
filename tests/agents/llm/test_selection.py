from decimal import Decimal

import pytest

from agents.llm.prices import cost_of
from agents.llm.selection import Choice, choose_model
from agents.llm.types import Endpoint
from agents.models import Connection, RoleModel
from jobs.conf import conf
from jobs.models import Task
from jobs.models.budget import Usage
from jobs.outcomes import Failed

pytestmark = pytest.mark.django_db


@pytest.fixture
def environment(settings):
    conf.connections = {"openai": {"base_url": "", "api_key": "sk-environment"}}
    return settings


def complaint(role="default"):
    with pytest.raises(Failed) as failure:
        choose_model(Choice(role))
    assert failure.value.error["code"] == "not_configured"
    return str(failure.value)


def test_a_key_alone_is_enough_and_its_model_has_a_price(environment):
    endpoint = choose_model(Choice("research"))
    assert (endpoint.url, endpoint.api_key) == ("https://api.openai.com/v1", "sk-environment")
    assert cost_of(Usage(1000, 100), endpoint) > cost_of(Usage(1000, 100, 900), endpoint) > Decimal(0)
    assert "sk-environment" not in repr(endpoint)


def test_a_local_model_has_no_price():
    assert cost_of(Usage(1000, 100), Endpoint("local", "http://localhost:11434/v1", "gpt-4o", "")) is None


def test_the_nearest_choice_wins_and_the_database_beats_the_environment(environment):
    conf.models = {"default": "openai/vendor/default", "research": ""}
    assert choose_model(Choice("research")).model == "vendor/default"
    RoleModel.objects.create(role="default", model="openai/stored-default")
    assert choose_model(Choice("research")).model == "stored-default"
    conf.models["research"] = "openai/research"
    assert choose_model(Choice("research")).model == "research"
    RoleModel.objects.create(role="research", model="openai/stored-research")
    assert choose_model(Choice("research")).model == "stored-research"
    assert choose_model(Choice("research", "openai/preferred")).model == "preferred"


def test_what_is_missing_is_named():
    assert "OPENAI_API_KEY" in complaint()
    Connection.objects.create(name="hosted")
    assert "hosted has no key" in complaint()
    Connection.objects.create(name="local", base_url="http://localhost:1/v1", allowed_models=["small"])
    assert "hosted has no key" in complaint()
    conf.models = {"default": "gpt-5", "research": "local/large"}
    assert "No connection is named 'gpt-5'" in complaint()
    assert "allows only small" in complaint("research")


def test_a_second_connection_leaves_the_default_as_it_was(environment):
    Connection.objects.create(name="another", base_url="http://localhost:1/v1")
    assert choose_model(Choice("research")).connection == "openai"
    RoleModel.objects.create(role="default", model="another")
    assert choose_model(Choice("research")).connection == "another"


def test_a_connection_that_the_environment_gains_leaves_the_default_as_it_was():
    Connection.objects.create(name="stored", base_url="http://localhost:1/v1")
    conf.connections = {"openai": {"base_url": "", "api_key": "sk-environment"}}
    assert choose_model(Choice("default")).connection == "stored"


def test_a_task_keeps_the_environments_only_connection_though_it_has_never_run(user):
    conf.connections = {"anthropic": {"base_url": "", "api_key": "sk-first"}}
    Task.objects.create(owner=user, name="t", kind="agent", input={"prompt": "Hi."})
    conf.connections = {"openai": {"base_url": "", "api_key": "sk-second"}} | conf.connections
    assert choose_model(Choice("default")).connection == "anthropic"


def test_the_environments_key_does_not_follow_a_new_address(environment):
    Connection.objects.with_environment().update(base_url="http://localhost:1/v1")
    assert choose_model(Choice("default")).api_key == ""


def test_a_key_stored_under_another_secret_says_so(settings):
    Connection.objects.create(name="hosted", api_key="sk-stored")
    settings.SECRET_KEY = "another"
    assert "NIGHTCREW_SECRET_KEY" in complaint()


@pytest.mark.parametrize(
    ("model", "key"), [("llama", "llama"), ("llama", "local/llama"), ("models/gemma", "local/gemma")]
)
def test_a_connections_price_is_found_and_has_a_rate_for_cache_writes(model, key):
    endpoint = Endpoint(
        "local", "http://server", model, "", {key: {"input": 1, "output": 4, "cached": 0, "cache_write": 2}}
    )
    assert cost_of(Usage(10**6, 10**6, 500_000, cache_write_tokens=250_000), endpoint) == Decimal("4.75")
    assert cost_of(Usage(10**6, cost=Decimal(9)), endpoint) == 9


@pytest.mark.parametrize(
    ("model", "url"),
    [
        ("models/gemini-2.5-flash", "https://generativelanguage.googleapis.com/v1beta/openai"),
        ("gpt-5.4-mini", "https://eu.api.openai.com/v1"),
    ],
)
def test_a_listed_price_is_found(model, url):
    assert cost_of(Usage(1000, 100), Endpoint("c", url, model, "")) > 0
