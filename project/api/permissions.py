from rest_framework.permissions import DjangoModelPermissions


class OperatorsOnly(DjangoModelPermissions):
    """Django's model permissions, for reading too."""

    perms_map = {
        **DjangoModelPermissions.perms_map,
        **{method: ["%(app_label)s.view_%(model_name)s"] for method in ("GET", "HEAD", "OPTIONS")},
    }
