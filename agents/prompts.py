from django.conf import settings
from django.template import Context, Engine

_engine = Engine(dirs=[str(settings.TEMPLATES_FOLDER / "prompts")], autoescape=False)


def render(name: str, **values: object) -> str:
    return (
        _engine.get_template(f"{name}.txt").render(Context(values, autoescape=False, use_l10n=False)).strip()
    )
