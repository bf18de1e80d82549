from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.views import SpectacularAPIView


class CachedGenerator(SchemaGenerator):
    """Builds the schema once, since that takes most of a second and anyone may ask for it."""

    def get_schema(self, request: object = None, public: bool = False) -> Any:
        return _schema()


@cache
def _schema() -> Any:
    return SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]


class SchemaView(SpectacularAPIView):
    generator_class = CachedGenerator
