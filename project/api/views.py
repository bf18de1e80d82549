"""The base of every view of the API. Nothing of it comes from a host's REST_FRAMEWORK setting."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from rest_framework.metadata import SimpleMetadata
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.permissions import IsAuthenticated
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.views import APIView

from jobs.models.validators import InUse
from project.api.auth.authentication import BearerAuthentication, SignatureAuthentication
from project.api.auth.scopes import require_scope
from project.api.auth.throttles import PerMinute
from project.api.openapi.operations import Operation
from project.api.support import problems
from project.api.support.filters import ListFilters
from project.api.support.pagination import NewestFirst
from project.api.support.serializers import StorableJSONParser


class Negotiation(DefaultContentNegotiation):
    settings: Any = SimpleNamespace(URL_FORMAT_OVERRIDE=None)


class View(APIView):
    authentication_classes: Any = [BearerAuthentication, SignatureAuthentication]
    permission_classes: Any = [IsAuthenticated]
    throttle_classes: Any = [PerMinute]
    parser_classes: Any = [StorableJSONParser]
    renderer_classes: Any = [JSONRenderer]
    content_negotiation_class: Any = Negotiation
    metadata_class = SimpleMetadata
    versioning_class = None
    filter_backends: Any = [ListFilters]
    pagination_class: Any = NewestFirst
    schema = Operation()

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Scopes are not a permission class, because a view could replace that."""
        super().initial(request, *args, **kwargs)
        require_scope(self)

    def handle_exception(self, error: Exception) -> Any:
        return super().handle_exception(
            error.told_to(self.request.user) if isinstance(error, InUse) else error
        )

    def get_exception_handler(self) -> Callable[..., Any]:
        return problems.handle
