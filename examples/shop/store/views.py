from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from agents.models import Conversation
from jobs.outcomes import Refused
from project.host import open_chat, send_message
from store.models import Person

DESK = "support@shop.example"  # the user that the agent acts as


def support(request: HttpRequest) -> HttpResponse:
    desk, subject = Person.objects.get(email=DESK), str(request.user.pk)
    chat = Conversation.objects.filter(owner=desk, subject=subject, is_chat=True).first()
    if text := request.POST.get("text", "").strip():
        try:
            send_message(chat or open_chat("support", user=desk, subject=subject), text)
        except (Refused, ValidationError):  # past one of the customer's caps
            return HttpResponse("That is too much for now. Try a shorter message, or later.", status=429)
        return redirect("support")
    said = chat.transcript().filter(calls=[]).exclude(role="user", speaker="") if chat else []
    return render(
        request, "store/support.html", {"said": [each for each in said if each.role in ("user", "assistant")]}
    )
