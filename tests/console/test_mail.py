"""A user sets up their own mailbox."""

from jobs.conf import conf
from jobs.models import Service
from tests.console.pages import page
from tests.harness.mail import ADDRESS, PASSWORD, Dovecot, Smtp, mail

ADD = "/admin/jobs/service/add/?kind=mail"


def test_a_user_registers_a_mailbox_and_tests_it(staff, user):
    form = staff.get(f"{ADD}&preset=Microsoft+365").text
    assert ("smtp://smtp.office365.com" in form, "IMAP.AccessAsUser.All" in form) == (True, True)
    with Dovecot() as dovecot, Smtp() as smtp:
        conf.private_hosts = {("127.0.0.1", dovecot.port), ("127.0.0.1", smtp.port)}
        (box := dovecot.account()).receives(mail())
        fields = {"name": "inbox", "base_url": box.url, "smtp_url": smtp.url, "address": ADDRESS}
        staff.post(ADD, fields | {"timeout": 60, "owner": user.pk, "secrets.password": PASSWORD})
        said = staff.post(page(Service, "test", Service.objects.get(owner=user).pk)).json()["said"]
    assert said.endswith("Messages in the inbox: 1. The SMTP server took the login.")
