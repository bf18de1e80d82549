from uuid import UUID

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.models import Webhook
from jobs.starting import BacklogFull
from jobs.tasks import webhooks
from jobs.tasks.senders import value_at
from project.api.openapi.operations import extend_schema
from project.api.support.problems import problem, too_large
from project.api.views import View

ANSWER = inline_serializer("HookAnswer", {"run": serializers.UUIDField(allow_null=True)})


class HookView(View):
    """Its signature stands in for a token."""

    authentication_classes = ()
    permission_classes = ()

    @extend_schema(request=dict, responses={200: ANSWER, 202: ANSWER})
    def post(self, request: Request, address: UUID) -> HttpResponseBase:
        """Start a task from a signed webhook. A payload that it does not want gets a 200."""
        hook = get_object_or_404(Webhook.objects.select_related("task"), address=address)
        body = request.read(webhooks.MAX_BYTES + 1)
        if len(body) > webhooks.MAX_BYTES:
            webhooks.note_refusal(address, complaint := too_large("A webhook's body", webhooks.MAX_BYTES))
            return problem(413, complaint)
        try:
            payload, run = webhooks.receive(hook, body, request.headers)
        except webhooks.Flooded as error:
            return problem(503, str(error))
        except BacklogFull as error:
            response = problem(429, str(error))
            response["Retry-After"] = "60"
            return response
        if hook.signature == Webhook.Signature.SLACK:
            return _answer_slack(payload)
        return Response({"run": run and str(run.pk)}, status=202 if run else 200)


def _answer_slack(payload: object) -> HttpResponseBase:
    """Slack wants a 200, and would show a body to whoever gave the command."""
    if value_at(payload, "type") == "url_verification":
        return Response({"challenge": value_at(payload, "challenge")})
    return Response()
