import pytest
from celery import current_app
from django.contrib import admin
from django.core import checks
from django.core.management import call_command
from django.db import transaction
from rest_framework.schemas.generators import EndpointEnumerator

from agents.models import Conversation
from jobs.models import Run
from project.host import open_chat, send_message, start_run, token_for
from project.testing import use
from store.models import Order, Person
from store.views import DESK


@pytest.fixture(autouse=True)
def order(transactional_db):
    call_command("open_shop")
    return Order.objects.get()


@pytest.fixture
def desk():
    return Person.objects.get(email=DESK)


def test_the_agent_sees_only_the_signed_in_customers_orders(crew, client, desk, order):
    Order.objects.create(customer=desk, item="Another's teapot", price=9)
    client.force_login(order.customer)
    client.post("/", {"text": "What have I bought?"})
    outcome = crew.finish(Run.objects.get(), [use("list_orders"), "A kettle."])
    (call,) = outcome.tool_calls
    assert ("A kettle" in call.result, "teapot" in call.result) == (True, False)
    assert "<b>Support:</b> A kettle." in client.get("/").text


def test_a_refund_waits_for_staff(crew, client, desk, order):
    replies = [use("refund", order=order.pk), "I have asked."]
    outcome = crew.run_agent(
        "support", "Refund it.", user=desk, subject=str(order.customer_id), replies=replies
    )
    assert (outcome.receipt["proposed"][0]["tool"], Order.objects.get().is_refunded) == ("refund", False)
    client.login(email="staff@shop.example", password="shop")
    assert "Refund order" in client.get("/crew/admin/agents/question/waiting/").text
    assert (crew.approve(*outcome.questions).result, Order.objects.get().is_refunded) == (
        {"text": "Refunded."},
        True,
    )


def test_staff_need_a_permission_for_the_console(client):
    client.force_login(Person.objects.create(email="packer@shop.example", is_staff=True))
    assert client.get("/admin/").status_code == 200
    assert "project.use_console" in client.get("/crew/admin/agents/agent/add/").text


def test_a_run_and_a_message_roll_back_with_the_shops_transaction(desk):
    chat = open_chat("support", user=desk)
    with transaction.atomic():
        start_run("agent", {"prompt": "Hello."}, user=desk)
        send_message(chat, "Hello.")
        transaction.set_rollback(True)
    assert (Run.objects.count(), chat.messages.count()) == (0, 0)


def test_the_api_keeps_its_own_authentication_and_formats(client, desk, order):
    client.login(email="staff@shop.example", password="shop")
    assert client.get("/crew/api/v1/runs/").status_code == 401
    bearer = {"Authorization": f"Bearer {token_for(str(order.customer_id), user=desk, agents=['support'])}"}
    chat = client.post("/crew/api/v1/conversations/", {}, "application/json", headers=bearer).json()
    assert chat["created_at"] == Conversation.objects.get().created_at.isoformat().replace("+00:00", "Z")
    assert client.get("/crew/api/v1/agents/", headers=bearer).status_code == 403
    assert "/crew/api/v1/runs/" in client.get("/crew/api/v1/schema/").text


def test_the_shops_own_admin_tasks_and_schema_are_as_they_were(client):
    Person.objects.filter(is_staff=True).update(is_superuser=True)
    client.login(email="staff@shop.example", password="shop")
    assert "Waiting for you" in client.get("/crew/admin/").text
    own = client.get("/admin/").text
    assert ("Django administration" in own, "unfold" in own) == (True, False)
    assert sorted(model.__name__ for model in admin.site._registry) == ["Group", "Order"]
    assert (current_app.main, [name for name in current_app.tasks if "nightcrew" in name]) == ("shop", [])
    assert (EndpointEnumerator().get_api_endpoints(), checks.run_checks()) == ([], [])
    call_command("makemigrations", check=True, dry_run=True)
