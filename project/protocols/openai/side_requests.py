"""What an application asks for itself, such as a chat's title. It quotes the chat, so no agent reads it."""

from django.db.models import QuerySet

from jobs.models import Run
from jobs.starting import start
from project.protocols.caller import Caller
from project.protocols.openai.answers import Answer, failure_of
from project.protocols.openai.requests import Completion

TITLE = "A chat application's side request"


class SideAnswer(Answer):
    def __init__(self, caller: Caller, asked: Completion) -> None:
        prompt = "\n\n".join(each.whole for each in asked.messages)
        input = {"agent": asked.model, "prompt": prompt}
        super().__init__(
            caller, asked, start("completion", input, principal=caller.user, attended=True, title=TITLE)
        )
        self.text.is_exposed = True

    def _read(self) -> None:
        if not (run := self._runs().get()).ended:
            return
        if run.error:
            raise failure_of(run)
        result = run.result or {}
        self.text.settle(run.pk, result["text"])
        self._count_tokens(run.events.all())
        self.is_cut_short, self.is_over = result["cut_short"], True

    def _runs(self) -> QuerySet[Run]:
        return Run.objects.filter(pk=self.first.pk)
