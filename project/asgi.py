import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")

django_application = get_asgi_application()

from project.api.support.body_limits import LimitedBodies  # noqa: E402 (it needs the models, which are loaded by now)

application = LimitedBodies(django_application)
