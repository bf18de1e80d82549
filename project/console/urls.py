"""The console's addresses. Importing a page registers it."""

from importlib import import_module
from pkgutil import iter_modules

from jobs.conf import conf
from project.console import pages
from project.console.pages import recipes
from project.console.site import site

ONLY_STAND_ALONE = ("access", "periodic")

for module in iter_modules(pages.__path__):
    if conf.stand_alone or module.name not in ONLY_STAND_ALONE:
        import_module(f"{pages.__name__}.{module.name}")

urlpatterns = [*recipes.urlpatterns, *site.get_urls()]
