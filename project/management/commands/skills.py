from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import CommandError, CommandParser
from django.db import transaction

from agents.models import Skill
from agents.skills import read_folder, read_upload
from jobs.schemas import reason_of
from project.api.support.local import Api
from project.cli.terminal.command import TerminalCommand, add_actions


class Command(TerminalCommand):
    help = "List skills, or add one from a folder, a zip or a SKILL.md."

    def add_arguments(self, parser: CommandParser) -> None:
        add = add_actions(parser, list="those you may use (the default)", add="add one, or replace it")["add"]
        add.add_argument("path", type=Path)
        add.add_argument("--shared", action="store_true", help="for everyone")

    def run(self, action: str, user: str | None, **options: Any) -> None:
        api = self.api_as(user)
        names = [self._add(api, options["path"], options.get("shared", False))] if action == "add" else None
        skills = [each for each in api.rows("skill-list") if not names or each["name"] in names]
        if self.as_json:
            self.screen.json(skills)
        elif skills:
            self.screen.table(
                [(each["name"], f"{len(each['files'])} files", each["description"]) for each in skills]
            )
        else:
            self.screen.remark("No skills.")

    @transaction.atomic
    def _add(self, api: Api, path: Path, shared: bool) -> str:
        try:
            fields, files = read_folder(path) if path.is_dir() else read_upload(path.read_bytes())
        except ValidationError as error:
            raise CommandError(f"{path}: {reason_of(error)}") from None
        except OSError as error:
            raise CommandError(f"{error.filename}: {error.strerror}.") from None
        stored = Skill.objects.filter(owner=None if shared else api.user, name=(name := str(fields["name"])))
        if not stored.exists():
            api.send("POST", "skill-list", fields | {"shared": shared})
        elif Skill.objects.named(name, api.user) == stored.get():
            api.send("PATCH", "skill-detail", fields, name=name)
        else:
            raise CommandError(f"Your own skill {name} hides the shared one. Rename or delete yours first.")
        if files is not None:
            stored.get().replace_files(files)
        return name
