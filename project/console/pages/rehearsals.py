"""On a task's page: rehearsing a change, trying a cheaper model, compiling, and what a script has saved."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from agents.models import Connection
from agents.rehearsals.adoption import adopt
from agents.rehearsals.compiling import compilations, compile_task
from agents.rehearsals.job import rehearse
from agents.rehearsals.savings import has_become_alike, savings_of
from jobs.db.guard import retry_if_busy
from jobs.models import Run, Task
from jobs.outcomes import Refused
from jobs.rights import may_act_as
from project.api.auth.authentication import user_of
from project.api.rehearsals import AdoptSerializer
from project.console.routes import Instruction, go_to, link_to, once, route

RUNS_FOR_A_MODEL = 5


def savings_card(task: Task, user: User) -> dict[str, Any] | None:
    if task.kind != "agent" or not may_act_as(user, task.principal):
        return None
    return {
        "is_alike": has_become_alike(task),
        "saved": savings_of(task),
        "compilation": compilations(task).defer("result").first(),
        "models": [
            f"{each}/{model}"
            for each in Connection.objects.order_by("name")
            for model in each.allowed_models or each.prices
        ],
    }


class RehearsalsPage:
    get_form: Any

    @route("POST", "<uuid:pk>/rehearse/")
    def rehearse(self, request: HttpRequest, task: Task) -> Instruction:
        """With the input as the form has it, saved or not. The page stays, and with it what was typed."""
        task.require_editor(user_of(request))
        if request.POST.get("kind", task.kind) != task.kind:
            raise Refused("A rehearsal cannot try another kind of job.")
        typed = self.get_form(request, task, change=True)(request.POST, instance=task)["input"]
        input = typed.field.to_python(typed.data) if "kind" in request.POST else task.input
        if removed := sorted(task.input.keys() - input.keys()):
            raise Refused(f"A rehearsal cannot leave out {', '.join(removed)}. Save the task first.")
        changes = {name: each for name, each in input.items() if task.input.get(name) != each}
        return once(request, lambda: link_to(rehearse(task, changes), "See the rehearsal"))

    @route("POST", "<uuid:pk>/try-model/")
    def try_model(self, request: HttpRequest, task: Task) -> Instruction:
        task.require_editor(user_of(request))
        if not (model := request.POST.get("model", "").strip()):
            raise Refused("Name a model, as connection/model.")
        return once(request, lambda: go_to(rehearse(task, {"model": model}, RUNS_FOR_A_MODEL)))

    @route("POST", "<uuid:pk>/compile/")
    def compile(self, request: HttpRequest, task: Task) -> Instruction:
        task.require_editor(user_of(request))
        return once(request, lambda: go_to(compile_task(task)))

    @route("POST", "<uuid:pk>/adopt/")
    def adopt(self, request: HttpRequest, task: Task) -> Instruction:
        user, asked = user_of(request), AdoptSerializer.read({"run": request.POST.get("run")})
        retry_if_busy(adopt, task, get_object_or_404(Run.objects.visible_to(user), pk=asked["run"]), user)
        messages.success(request, f"Adopted as revision {task.revision} of {task}.")
        return go_to(task)
