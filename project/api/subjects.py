"""A user's own customers: their ceilings, and erasing them. They need no registering."""

import time
from typing import Any

from django.db.models import Q
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.accounting.ceilings import limits_of_subject
from jobs.models import SubjectCeiling
from jobs.outcomes import Refused
from project.api.auth.permissions import NoRuns
from project.api.openapi.operations import extend_schema
from project.api.support.idempotency import prefix_for
from project.api.support.serializers import ResourceSerializer
from project.api.views import View
from project.api.viewsets import OwnerMixin
from project.models import IdempotencyKey, Token
from project.upkeep.erasure import erase_subject

PATIENCE_SECONDS = 20


class SubjectSerializer(ResourceSerializer[SubjectCeiling]):
    subject = serializers.CharField(read_only=True)

    class Meta:
        model = SubjectCeiling
        fields = ["subject", "daily_tokens", "daily_cost"]

    def to_representation(self, instance: SubjectCeiling) -> dict[str, Any]:
        """Where it has no ceiling of its own, this shows the one that every subject has."""
        limits = limits_of_subject(instance.owner_id, instance.subject)
        in_force = {"daily_tokens": limits["tokens"], "daily_cost": limits["cost"]}
        return super().to_representation(SubjectCeiling(subject=instance.subject, **in_force))


class SubjectView(OwnerMixin, View):
    permission_classes = [NoRuns]

    def _ceiling(self, subject: str) -> SubjectCeiling:
        named = SubjectCeiling(owner=self.owner, subject=subject)
        named.clean_fields()
        return SubjectCeiling.objects.filter(owner=named.owner, subject=subject).first() or named

    @extend_schema(responses=SubjectSerializer)
    def get(self, request: Request, subject: str) -> Response:
        """Get a subject's daily ceilings."""
        return Response(SubjectSerializer(self._ceiling(subject)).data)

    @extend_schema(request=SubjectSerializer, responses=SubjectSerializer)
    def patch(self, request: Request, subject: str) -> Response:
        """Set a subject's daily ceilings. Null goes back to those of every subject."""
        serializer = SubjectSerializer(self._ceiling(subject), request.data, partial=True)
        serializer.is_valid(raise_exception=True)
        serializer.save()
        return Response(serializer.data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, subject: str) -> Response:
        """Erase a subject. This revokes its tokens, stops its work and deletes all that is stored of it."""
        owner, deadline = self._ceiling(subject).owner, time.monotonic() + PATIENCE_SECONDS
        Token.objects.filter(user=owner, subject=subject).delete()
        answers = Q(key__startswith=prefix_for(subject)) | Q(answer__subject=subject)
        IdempotencyKey.objects.filter(answers, user=owner).delete()
        while not erase_subject(owner, subject):
            if time.monotonic() > deadline:
                raise Refused("Its tokens are revoked, but some of its work is still stopping. Ask again.")
            time.sleep(0.2)
        return Response(status=204)
