from django.http import Http404
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from agents import catalog
from agents.llm.selection import model_of
from agents.models import RoleModel
from project.api.filtering import refuse_unknown_filters
from project.api.named import METHODS
from project.api.parsing import Thing
from project.api.permissions import OperatorsOnly


class RoleSerializer(Thing[RoleModel]):
    model = serializers.CharField(max_length=200, allow_blank=True, allow_null=True)
    in_use = serializers.SerializerMethodField(help_text="This model, or else the environment's.")

    class Meta:
        model = RoleModel
        fields = ["role", "model", "in_use", "effort", "temperature", "max_output_tokens"]
        read_only_fields = ["role"]

    def get_in_use(self, stored: RoleModel) -> str:
        return model_of(stored.role) or model_of("default")


class RoleViewSet(mixins.RetrieveModelMixin, mixins.UpdateModelMixin, viewsets.GenericViewSet[RoleModel]):
    queryset = RoleModel.objects.none()
    serializer_class = RoleSerializer
    permission_classes = [OperatorsOnly]
    http_method_names = METHODS
    lookup_field = "role"

    def get_object(self) -> RoleModel:
        if self.kwargs["role"] not in catalog.roles():
            raise Http404(f"The roles are {', '.join(catalog.roles())}.")
        return _role(self.kwargs["role"])

    def list(self, request: Request) -> Response:
        refuse_unknown_filters(request)
        roles = [_role(name) for name in catalog.roles()]
        return Response({"results": RoleSerializer(roles, many=True).data, "next": None})


def _role(name: str) -> RoleModel:
    return RoleModel.objects.filter(role=name).first() or RoleModel(role=name)
