from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.views import SpectacularAPIView


class OnceGenerator(SchemaGenerator):
    """Anyone may ask for the schema, and making it takes a good part of a second."""

    def get_schema(self, request: object = None, public: bool = False) -> Any:
        return _schema()


@cache
def _schema() -> Any:
    return SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]


class SchemaView(SpectacularAPIView):
    generator_class = OnceGenerator
