"""Every route of the API and of the console, for the tests that must leave none out."""

import re

PART = re.compile(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>")


def template_of(pattern):
    """Such as runs/{pk}/files/{path}."""
    return PART.sub(lambda part: f"{{{part[1] or part[2]}}}", str(pattern)).strip("^$")


def api_routes():
    """The method, template and view class of each route that takes a token."""
    from project.api import urls

    for pattern in urls.urlpatterns:
        view = pattern.callback
        allowed = set(view.initkwargs.get("http_method_names", view.cls.http_method_names)) - {
            "head",
            "options",
        }
        methods = getattr(view, "actions", None) or [each for each in allowed if hasattr(view.cls, each)]
        for method in sorted(allowed & set(methods)) if view.cls.authentication_classes else ():
            yield method.upper(), template_of(pattern.pattern), view.cls


def console_routes(patterns=None, prefix=""):
    from project.console import urls

    for each in urls.urlpatterns if patterns is None else patterns:
        if hasattr(each, "url_patterns"):
            yield from console_routes(each.url_patterns, prefix + str(each.pattern))
        elif each.name:
            yield prefix + template_of(each.pattern)
