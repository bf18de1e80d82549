"""Putting an agent's questions to the person at the terminal."""

from jobs.kinds.notices import account_of
from project.api.support.client import ApiError
from project.api.support.local import Api, Json
from project.cli.corrections import Draft
from project.cli.terminal.prompts import confirms, read_letter, read_line
from project.cli.terminal.screen import Screen, one_line


def answer_questions(api: Api, screen: Screen, conversation: object) -> None:
    for question in reversed(api.rows("question-list", {"status": "open", "conversation": conversation})):
        if question["kind"] == "question":
            screen.remark(f"\n{question['text']}")
            answer = _choice(screen, question["options"])
        else:
            screen.remark(f"\n{account(question)}")
            answer = _approval(api, screen, question)
        try:
            api.send("POST", "question-answer", answer, pk=question["id"])
        except ApiError as problem:  # it may have been answered in the console meanwhile
            screen.remark(str(problem))


def account(question: Json) -> str:
    """An approval or a proposal in plain text."""
    call = account_of(question["title"], question["why"], question["text"])
    return "\n\n".join(filter(None, [question["outcome"]["detail"], call]))


def _approval(api: Api, screen: Screen, question: Json) -> Json:
    if (letter := read_letter(screen, "Allow it? [y/N, or e to edit]", "yne")) == "e":
        return correction(api, screen, question) or {"approve": False}
    return {"approve": letter == "y"}


def correction(api: Api, screen: Screen, question: Json) -> Json | None:
    """Open the editor until the person approves what they see, and return that answer, or else None."""
    draft = Draft(api, question)
    while True:
        try:
            checked, answer = draft.edit()
        except ValueError as problem:
            screen.remark(str(problem))
            letter = "e" if confirms(screen, "Edit it again?") else "n"
        else:
            screen.remark(f"\n{account_of(checked['preview']['title'], '', checked['text'])}")
            letter = read_letter(screen, "Approve this version? [y/N, or e to edit]", "yne")
        if letter != "e":
            return answer if letter == "y" else None


def _choice(screen: Screen, options: list[str]) -> Json:
    numbered = {str(number): option for number, option in enumerate(options, 1)}
    for number, option in numbered.items():
        screen.remark(f"  {number}. {one_line(option, 200)}")
    while not (text := read_line(screen, "> ")):
        pass
    return {"text": text if text in options else numbered.get(text, text)}
