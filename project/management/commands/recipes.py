import sys
from getpass import getpass
from pathlib import Path
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.core.management.base import CommandError, CommandParser

from project.api.support.local import Api
from project.cli.terminal.command import TerminalCommand, add_actions
from project.cli.terminal.prompts import confirms, read_line
from project.cli.terminal.screen import printable
from project.manifest.entries import ManifestError, text_of
from project.manifest.sections import from_environment
from project.recipes import catalog
from project.recipes.answers import needless, questions_for
from project.recipes.format import Recipe, read
from project.recipes.installing import Report, install, preview
from project.recipes.questions import Question, as_typed
from project.recipes.views import RecipeReportSerializer, RecipesSerializer


class Command(TerminalCommand):
    help = "List the recipes, or set a job up from one."

    def add_arguments(self, parser: CommandParser) -> None:
        add = add_actions(
            parser,
            list="those that are shipped (the default)",
            add="answer one's questions, and make everything or nothing",
        )["add"]
        add.add_argument("recipe", help="a name, or your own file")
        add.add_argument(
            "answers",
            nargs="*",
            metavar="QUESTION=ANSWER",
            help="repeat it for a list. Give a secret as '$VARIABLE', which is read from the environment",
        )
        add.add_argument("--preview", action="store_true", help="test it and describe it, and make nothing")
        add.add_argument("--yes", action="store_true", help="ask nothing")

    def run(self, action: str, user: str | None, **options: Any) -> None:
        if action == "add":
            recipe = _recipe(options["recipe"])
            is_asking = sys.stdin.isatty() and not (options.get("yes") or self.as_json)
            given = _given(recipe, options.get("answers", []))
            self._add(self.api_as(user), recipe, given, is_asking, options.get("preview", False))
        elif self.as_json:
            context = {"user": self.api_as(user).user}
            self.screen.json(
                RecipesSerializer({"results": catalog.shipped()}, context=context).data["results"]
            )
        else:
            self.screen.table([(each.name, each.description) for each in catalog.shipped()])

    def _add(self, api: Api, recipe: Recipe, given: dict[str, str], is_asking: bool, only_look: bool) -> None:
        questions = questions_for(recipe, api.user)
        try:
            if is_asking:
                self._describe(self._interview(api, recipe, questions, given, only_look))
                if only_look or not confirms(self.screen, "Make it?"):
                    self.screen.remark("Nothing was made.")
                    return
            report = (preview if only_look else install)(recipe, api.user, given)
        except ValidationError as error:
            labels = {each.name: f"{each.name} ({each.label}): " for each in questions} | {
                NON_FIELD_ERRORS: ""
            }
            lines = [
                labels.get(name, f"{name}: ") + " ".join(each) for name, each in error.message_dict.items()
            ]
            raise CommandError("\n".join(["Nothing was made.", *lines])) from None
        if self.as_json:
            self.screen.json(RecipeReportSerializer(report).data)
            return
        if not is_asking:
            self._describe(report)
        if only_look:
            self.screen.remark("Nothing was made.")
        else:
            self._conclude(report)

    def _interview(
        self, api: Api, recipe: Recipe, questions: list[Question], given: dict[str, str], only_look: bool
    ) -> Report:
        """Ask the main questions, and then those again whose answers are wrong."""
        self.screen.remark(f"{recipe.title}: {recipe.description}")
        askable = [each for each in questions if each.choices or each.type not in ("service", "target")]
        open = [each for each in askable if each.name not in given and (each.is_required or not each.more)]
        while True:
            for question in open:
                if question.name not in needless(recipe, given):
                    given[question.name] = self._ask(question)
            try:
                # Someone else's file says where the secrets go, so none is sent until that has been read.
                return preview(recipe, api.user, given, test=recipe.is_shipped or only_look)
            except ValidationError as error:
                open = [each for each in askable if each.name in error.message_dict]
                if len(open) < len(error.message_dict):
                    raise
                for question in open:
                    self.screen.remark(f"\n{question.label}: {' '.join(error.message_dict[question.name])}")

    def _ask(self, question: Question) -> str:
        empty = {"service": "a new one", "target": "nowhere else"}.get(question.type, "")
        default = as_typed(question.default).replace("\n", ", ") or empty
        choices = f" ({', '.join(question.choices)})" if question.choices else ""
        prompt = f"{question.label}{choices}{f' [{default}]' if default else ''}: "
        self.screen.remark(f"\n{question.help}".rstrip())
        if question.type == "secret":
            try:
                return getpass(printable(prompt))
            except EOFError:
                raise KeyboardInterrupt from None
        lines = [read_line(self.screen, prompt)]
        while question.has_lines and lines[-1]:
            lines.append(read_line(self.screen, "More, or an empty line: "))
        return "\n".join(lines)

    def _describe(self, report: Report) -> None:
        sections = {"Tested": report.tests, "What is made": report.summary}
        for agent in report.agents:
            sections[f"{agent.name} may do this unasked"] = agent.unasked or [
                "Read what it is given, and reply."
            ]
            sections[f"{agent.name} needs your approval for"] = agent.proposed or [
                "Nothing: it has no other tool."
            ]
        for heading, lines in (sections | {"Beware": report.warnings}).items():
            if lines:
                self.screen.say("\n".join([f"\n{heading}:", *(f"  - {each}" for each in lines)]))

    def _conclude(self, report: Report) -> None:
        self.screen.say(f"\nMade {', '.join(f'the {each.kind} {each.name}' for each in report.things)}.")
        for label, value in report.shown_once.items():
            self.screen.say(f"{label}: {value}")
        if report.next:
            self.screen.say(report.next)
        if report.dry_run:
            self.screen.say(
                f"To see what it would do: nightcrew tasks run {report.dry_run} --dry-run --follow"
            )


def _recipe(name: str) -> Recipe:
    try:
        return catalog.named(name) or read(text_of(Path(name).read_bytes()))
    except OSError as error:
        names = ", ".join(catalog.NAMES)
        raise CommandError(
            f"Cannot read {name}: {error.strerror}. The shipped recipes are: {names}."
        ) from None
    except ManifestError as mistakes:
        raise CommandError(
            "\n".join(f"{name}:{line}: {its}" for line, its in sorted(mistakes.found))
        ) from None


def _given(recipe: Recipe, pairs: list[str]) -> dict[str, str]:
    """A secret on a command line would show in the shell's history, and to every user of the machine."""
    given, secrets = dict[str, str](), {each.name for each in recipe.questions if each.type == "secret"}
    for name, sign, answer in (each.partition("=") for each in pairs):
        if not sign:
            raise CommandError("Give each answer as QUESTION=ANSWER.", returncode=2)
        if name in secrets and not answer.startswith("$"):
            raise CommandError(f"{name} is a secret. Put it in a variable, and write {name}='$VARIABLE'.")
        answer = from_environment(name, answer) if name in secrets else answer
        given[name] = f"{given[name]}\n{answer}" if name in given else answer
    return given
