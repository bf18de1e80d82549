"""A request's body. Each carries all of its chat's images, so those have a limit of their own."""

import re
from typing import IO, Any

from django.conf import settings
from rest_framework.parsers import BaseParser

from project.api.support import subjects
from project.api.support.body_limits import MAX_COMPLETION_BYTES, WITH_IMAGES
from project.api.support.problems import too_large
from project.api.support.serializers import storable_object
from project.protocols.openai.errors import NoAnswer

IMAGE = re.compile(rb'url"\s*:\s*"data:[^"]*')


class CompletionParser(BaseParser):
    """Not a JSONParser, whose body is always held to DATA_UPLOAD_MAX_MEMORY_SIZE."""

    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        limit = subjects.MAX_BYTES if subjects.confining(parser_context["request"]) else MAX_COMPLETION_BYTES
        if len(body := stream.read(limit + 1)) > limit:
            raise NoAnswer(413, None, too_large(WITH_IMAGES, limit))
        # Before it is parsed, since JSON of small values takes many times its size in memory.
        rest = len(body) - sum(each.end() - each.start() for each in IMAGE.finditer(body))
        if rest > (plain := settings.DATA_UPLOAD_MAX_MEMORY_SIZE or limit):
            raise NoAnswer(413, None, too_large("Apart from its images, a request's body", plain))
        return storable_object(body)
