from rest_framework.permissions import BasePermission, DjangoModelPermissions
from rest_framework.request import Request


class NoRuns(BasePermission):
    message = "A run cannot see or change users and tokens."

    def has_permission(self, request: Request, view: object) -> bool:
        return request.user.is_authenticated and request.auth is None


class OperatorsOnly(DjangoModelPermissions):
    """Django's model permissions, for reading too."""

    perms_map = {
        **DjangoModelPermissions.perms_map,
        **{method: ["%(app_label)s.view_%(model_name)s"] for method in ("GET", "HEAD", "OPTIONS")},
    }
