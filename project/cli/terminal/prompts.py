"""Reading what the person at the terminal types."""

import sys

from project.cli.terminal.screen import Screen

LETTERS = {"y": "y", "yes": "y", "n": "n", "no": "n", "": "n", "e": "e", "edit": "e"}


def confirms(screen: Screen, question: str) -> bool:
    return read_letter(screen, f"{question} [y/N]", "yn") == "y"


def read_letter(screen: Screen, prompt: str, letters: str) -> str:
    """Anything else is asked about again: "Yes, but on Monday" is neither a yes nor a no."""
    while (letter := LETTERS.get(read_line(screen, f"{prompt} ").lower(), "?")) not in letters:
        screen.remark(f"Type only {' or '.join(letters)}.")
    return letter


def read_line(screen: Screen, prompt: str) -> str:
    screen.remark(prompt, ending="")
    if not (line := sys.stdin.readline()):
        raise KeyboardInterrupt  # Ctrl-D: nobody will answer
    return line.strip()
