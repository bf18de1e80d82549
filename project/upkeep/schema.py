"""Which migrations a database has had, making a new one's tables, and bringing a backup's up to date."""

from collections.abc import Collection, Iterator
from importlib.util import find_spec
from pkgutil import iter_modules

from django.apps import apps
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState

from jobs.outcomes import Refused

Key = tuple[str, str]  # of a migration: its app and its name


def applied() -> list[Key]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def pending() -> list[str]:
    if set(_files()) <= set(applied()):  # every command asks, and this imports no migration
        return []
    executor = MigrationExecutor(connection)
    return [str(migration) for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def _files() -> Iterator[Key]:
    for app in apps.get_app_configs():
        package, _ = MigrationLoader.migrations_module(app.label)
        if package and (found := find_spec(package)):
            for module in iter_modules(found.submodule_search_locations or []):
                yield app.label, module.name


def require_known(migrations: Collection[Key]) -> None:
    if not any(app == "jobs" for app, _ in migrations):
        raise Refused("The database in the file is not Nightcrew's.")
    on_disk = MigrationExecutor(connection).loader.disk_migrations
    known = {*on_disk, *(key for each in on_disk.values() for key in each.replaces)}
    if unknown := sorted(set(migrations) - known):
        raise Refused(
            f"The backup is from a later version of Nightcrew: it has the migration {'.'.join(unknown[0])}. "
            "Upgrade first."
        )


def create_tables() -> None:
    """Give an empty SQLite database what all the migrations would, without replaying them.

    The tables are made from the models. A test checks that the migrations add nothing else.
    """
    executor = MigrationExecutor(connection)
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes()):
            executor.record_migration(migration)  # type: ignore[call-arg, arg-type]  # the stubs are wrong
        executor.check_replacements()


def add_built_in_rows() -> None:
    """Add the permissions and agents that `migrate` does, without replaying the migrations in memory."""
    plain_models = ProjectState.from_apps(apps).apps  # as in a migration, saving one records no revision
    emit_post_migrate_signal(0, False, connection.alias, apps=plain_models)


def migrate_to(migrations: Collection[Key]) -> None:
    """Apply just these to an empty database."""
    executor = _executor()
    nodes = {key: node for key, node in executor.loader.graph.node_map.items() if key in migrations}
    executor.migrate(
        [key for key, node in nodes.items() if not any(each.key in nodes for each in node.children)]
    )


def migrate() -> None:
    executor = _executor()
    executor.migrate(executor.loader.graph.leaf_nodes())
    call_command("migrate", verbosity=0)  # which adds the new models' permissions


def _executor() -> MigrationExecutor:
    """Within one transaction, PostgreSQL alters no table whose deferred constraints are still unchecked."""

    def check(action: str, *_: object) -> None:
        if action == "apply_start" and connection.in_atomic_block:
            connection.check_constraints()

    return MigrationExecutor(connection, check)
