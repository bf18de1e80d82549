"""Keeping the results of the latest map in its workspace, where tasks, agents and commands read them."""

from jobs.files import copies
from jobs.files.lookup import workspace_of
from jobs.files.workspace import FileError, Workspace
from jobs.kinds.maps.files import copy_results
from jobs.kinds.maps.results import is_written, result_names, results_folder
from jobs.models import Map, Run
from jobs.models.run import StartedBy
from jobs.runs import exposure, lifecycle
from jobs.runs.lineage import new_run

WRITER = "map_results"
MOST_IN_AN_ENDING = 500  # items. The results of more would hold the ending's transaction for too long


def expose_results(state: Map) -> None:
    exposure.expose(state.results_mark or state.items_mark, state.pk, state.workspace)


def publish(state: Map, if_room: bool = True) -> None:
    """Write the results, and copy them to the workspace. A FileError says why they could not be copied."""
    results, workspace = results_folder(state), Workspace(state.workspace)
    if state.run.ended and workspace_of(state.run) != workspace:
        return  # its task or conversation has been deleted, and nothing would delete the folder again
    if _is_latest(state):
        copy_results(results, result_names(state.run), workspace, if_room=if_room)
    if folder := chat_folder(state):
        copy_results(results, result_names(state.run), workspace, folder, if_room)


def chat_folder(state: Map) -> str:
    """In a conversation's workspace, the folder of its results that no later map writes over."""
    is_in_chat = state.workspace != state.pk and not (state.run.task_id or "item" in state.run.context)
    return copies.folder_for("maps", str(state.pk)[:8]) if is_in_chat else ""


def _is_latest(state: Map) -> bool:
    if state.run.finished_at is None:
        return True
    others = Map.objects.filter(workspace=state.workspace).exclude(total=None)
    return not others.filter(run__finished_at__gt=state.run.finished_at).exists()


def republish(state: Map) -> None:
    """Within a run's ending, publish the results of a map that was stopped, or has changed since it ended."""
    expose_results(state)
    if is_written(state):
        return
    if (state.total or 0) > MOST_IN_AN_ENDING:
        _start_writer(state.run)
        return
    try:
        publish(state, if_room=False)  # the transaction cannot wait for a large workspace to be measured
    except FileError as error:
        state.run.record("warning", text=not_copied(state, error))


def not_copied(state: Map, error: FileError) -> str:
    return f"{error} The results are at runs/{state.pk}/files/, but not in the workspace."


def _start_writer(run: Run) -> None:
    if not run.effects.filter(kind=WRITER, status=Run.Status.QUEUED).exists():
        links = {
            "principal_id": run.principal_id,
            "cause": run,
            "guard": run.guard,
            "lane": f"results:{run.pk}",
        }
        lifecycle.enqueue(new_run(WRITER, {"map": str(run.pk)}, StartedBy.OUTCOME, **links))
