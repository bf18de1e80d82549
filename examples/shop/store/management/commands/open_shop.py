from typing import Any

from django.contrib.auth.models import Permission
from django.core.management.base import BaseCommand
from store.models import Order, Person
from store.views import DESK

from agents.models import Agent
from jobs.models import ServiceAccount

INSTRUCTIONS = (
    "You answer this shop's customers about their orders. A refund needs a member of staff to agree."
)


class Command(BaseCommand):
    help = "Make the support agent, and a member of staff and a customer whose password is shop."

    def handle(self, **_: Any) -> None:
        desk, _new = Person.objects.get_or_create(email=DESK)
        Agent.objects.get_or_create(
            {"instructions": INSTRUCTIONS, "tools": ["list_orders", "refund"]}, owner=desk, name="support"
        )
        for email, is_staff in ("staff@shop.example", True), ("customer@shop.example", False):
            person, _new = Person.objects.get_or_create(email=email, is_staff=is_staff)
            person.set_password("shop")
            person.save()
        Person.objects.get(email="staff@shop.example").user_permissions.add(
            Permission.objects.get(content_type__app_label="project", codename="use_console")
        )
        # A member of a service account may act as it, and so answers its proposals.
        ServiceAccount.objects.get_or_create(user=desk)[0].members.set(Person.objects.filter(is_staff=True))
        Order.objects.get_or_create(customer=person, item="A kettle", price=30)
