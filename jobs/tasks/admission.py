"""The checks before a task's run starts its job: rights, spending limits, the watch and the precheck."""

from jobs.accounting import budgets
from jobs.db.rows import updates
from jobs.files.lookup import workspace_of
from jobs.files.workspace import Workspace
from jobs.kinds.maps.files import with_results_of
from jobs.models import Run, Task
from jobs.models.precheck import Precheck
from jobs.models.run import StartedBy
from jobs.outcomes import CEILING, PRECHECK, Failed
from jobs.processes.programs import run_process
from jobs.registry import JOBS
from jobs.runs.commit import Changes
from jobs.tasks import ceilings
from jobs.tasks.watching import handover
from jobs.tasks.watching.looks import PRECHECK_FAILED
from jobs.text.storable import storable
from jobs.threads import awaitable
from jobs.worker.attempt import Attempt
from jobs.worker.database import query
from jobs.worker.executor.execution import admissions
from jobs.worker.files import copy_files

PRECHECK_SECONDS = 60
NO_PRECHECK = "The precheck was not run, since a program on the host cannot be dry."


async def admit(attempt: Attempt) -> None:
    run = attempt.run
    is_plain = run.task and not (run.task.run_as_id or run.task.precheck or run.task.watch)
    task, precheck = (run.task, None) if is_plain else await query(_look_up, run)
    if task and run.started_by == StartedBy.RETRY and "items" in run.context:
        await handover.prepare_retry(attempt)
    if task is None or run.admitted:
        return
    if (
        JOBS[run.kind].spends
        and not budgets.is_surely_unspent(run)
        and (reason := await query(budgets.spent, run))
    ):
        raise Failed(CEILING, reason)
    if task.ceiling_reached:
        await attempt.write(ceilings.clear, task)
    news = await handover.require_news(attempt, task)
    if run.dry_run and task.keep_workspace:
        await copy_files(attempt, Workspace(task.pk))
    if passed := run.context.get("files"):
        upstream, workspace = await query(_upstream, run)
        source = await awaitable(with_results_of)(upstream, workspace)
        await copy_files(attempt, source, () if passed is True else passed)
    if precheck and precheck.argv and run.dry_run:
        await attempt.write(run.record, "warning", text=NO_PRECHECK)
    elif precheck and precheck.argv:
        run.context |= {"precheck": await _output_if_passed(attempt, precheck.argv, precheck.cwd)}
    if news:
        await handover.hand_over(attempt, news)
    found = {"context": run.context, "precheck_digest": run.precheck_digest} if precheck or news else {}
    await attempt.commit(Changes(activity="", rows=[updates(Run, {run.pk: found | {"admitted": True}})]))
    run.admitted = True


admissions.append(admit)


def _upstream(run: Run) -> tuple[Run, Workspace]:
    if upstream := Run.objects.filter(pk=run.context["upstream"]["run"]).first():
        return upstream, workspace_of(upstream)
    raise Failed("gone", "The run whose files it was to get has been deleted.")


def _look_up(run: Run) -> tuple[Task | None, Precheck | None]:
    """Rights are checked again here, since they may have been taken away."""
    if run.task is None:
        return None, None
    run.task.require_editor(run.task.owner)
    is_rehearsal = bool(run.rehearses)  # it has what the precheck printed at the time
    return run.task, None if is_rehearsal else Precheck.read(run.task.precheck, run.principal)


async def _output_if_passed(attempt: Attempt, argv: list[str], cwd: str | None) -> str:
    ended = await run_process(attempt, argv, cwd=cwd, timeout=PRECHECK_SECONDS)
    if ended.exit_code == 1:
        raise Failed(PRECHECK, "The precheck exited with 1: there is nothing to do.")
    if ended.exit_code != 0:
        raise Failed(PRECHECK_FAILED, f"The precheck {ended.failure}")
    return storable(ended.stdout)
