"""Renewing a signing secret on a task's form, and showing a new one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.utils.html import format_html
from unfold.widgets import UnfoldBooleanSwitchWidget

from project.console.forms.base import InlineForm, secret_field


class SignedForm(InlineForm):
    renew = forms.BooleanField(
        label="Renew the secret",
        required=False,
        widget=UnfoldBooleanSwitchWidget,
        help_text="Saving then shows a new signing secret, and the old one stops working.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["renew"].disabled = not self.instance.sealed_secret

    def clean(self) -> Any:
        if self.cleaned_data.get("renew"):
            self.instance.renew_secret()
        return super().clean()


class WebhookForm(SignedForm):
    secret = secret_field(
        "Secret", help_text="Paste the one that Stripe or Slack shows. If it is empty, one is made, or kept."
    )

    def clean(self) -> Any:
        if secret := self.cleaned_data.get("secret"):
            if self.cleaned_data.get("renew"):
                self.add_error("secret", "Give a secret or renew it, but not both.")
            self.instance.secret = secret
        return super().clean()


def show_secret(request: HttpRequest, url: str, secret: str) -> None:
    show_once(request, f"The signing secret for {url}", secret)


def show_once(request: HttpRequest, what: str, secret: str) -> None:
    """The page's script does not leave a page that has a `data-secret` by itself."""
    text = (
        '{}, which is not shown again: <span class="console"><code data-secret>{}</code> '
        '<button type="button" class="btn small" data-copy>Copy</button></span>'
    )
    messages.warning(request, format_html(text, what, secret))
