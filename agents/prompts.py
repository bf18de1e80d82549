"""Rendering the prompt templates in templates/prompts."""

from pathlib import Path

from django.template import Context, Engine

_engine = Engine(dirs=[str(Path(__file__).resolve().parents[1] / "templates" / "prompts")], autoescape=False)


def render(name: str, **values: object) -> str:
    return (
        _engine.get_template(f"{name}.txt").render(Context(values, autoescape=False, use_l10n=False)).strip()
    )
