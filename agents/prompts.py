"""Rendering the prompt templates in templates/prompts."""

from pathlib import Path

from django.template import Context, Engine

# A wheel has them inside this package, since a top-level `templates` could clash with another's.
_installed = Path(__file__).resolve().with_name("_templates")
TEMPLATES = _installed if _installed.is_dir() else _installed.parents[1] / "templates"

_engine = Engine(dirs=[str(TEMPLATES / "prompts")], autoescape=False)


def render(name: str, **values: object) -> str:
    return (
        _engine.get_template(f"{name}.txt").render(Context(values, autoescape=False, use_l10n=False)).strip()
    )
