"""Real mail servers on loopback: Dovecot for IMAP, and aiosmtpd for SMTP."""

import asyncio
import base64
import email
import email.policy
import grp
import imaplib
import os
import pwd
import secrets
import ssl
from contextlib import contextmanager, suppress
from email.message import EmailMessage
from email.utils import make_msgid

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from imapclient import IMAPClient

from tests.harness.services import Service, program
from tests.harness.waiting import free_port, until

PASSWORD, ADDRESS = 'Quay "pässword" 1', "kim@quay.example"
CONFIGURATION = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
ssl_cert = <{folder}/cert.pem
ssl_key = <{folder}/key.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_fsync = never
mail_location = maildir:{folder}/mail/%u
passdb {{
  driver = passwd-file
  args = {folder}/users/%u
  default_fields = nodelay=y
}}
userdb {{
  driver = passwd-file
  args = {folder}/users/%u
  default_fields = uid={user} gid={group} home={folder}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
namespace inbox {{
  inbox = yes
  separator = /
  mailbox Gesendet {{
    special_use = \\Sent
  }}
}}
"""


class Dovecot(Service):
    """Its certificate is for `localhost`, and signed by `authority`."""

    def prepare(self):
        self.tls_port, self.authority = free_port(), self.folder / "ca.pem"
        make = [program("openssl"), "req", "-x509", "-nodes", "-newkey", "rsa:2048"]
        for words in (
            "-subj /CN=CA -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
            "-subj /CN=localhost -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key "
            "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:false",
        ):
            assert self.launch(*make, *words.split()).wait() == 0
        self.folder.chmod(0o755)
        for name in ("mail", "users"):
            (self.folder / name).mkdir()
            (self.folder / name).chmod(0o777)
        account = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
        names = {"user": account.pw_name, "group": grp.getgrgid(account.pw_gid).gr_name}
        (self.folder / "conf").write_text(CONFIGURATION.format(**vars(self), **names))

    def start(self):
        self.process = self.launch(program("dovecot"), "-F", "-c", self.folder / "conf")
        until(self._answers)

    def _answers(self):
        assert self.process.poll() is None, "Dovecot did not start"
        with suppress(OSError):
            return imaplib.IMAP4("127.0.0.1", self.port).logout()

    def crash(self):
        self.process.terminate()  # so that it ends its children
        self.process.wait()

    def tls_context(self):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(self.folder / "cert.pem", self.folder / "key.pem")
        return context

    def account(self, password=PASSWORD, capability=""):
        """A new, empty mailbox. With one `capability`, the server offers it no other."""
        user, extra = f"box{secrets.token_hex(4)}", capability and f"userdb_imap_capability={capability}"
        (file := self.folder / "users" / user).write_text(
            f"{user}:{{PLAIN}}{password}::::::{extra}\n", "utf-8"
        )
        file.chmod(0o644)
        return Account(self, user, password)


class Account:
    def __init__(self, server, user, password):
        self.server, self.user, self.password = server, user, password
        self.url = f"imap://{user}@127.0.0.1:{server.port}"

    @contextmanager
    def client(self):
        with IMAPClient("127.0.0.1", self.server.port, ssl=False) as client:
            client.plain_login(self.user, self.password)
            yield client

    def make_folders(self, *names):
        with self.client() as client:
            for name in names:
                client.create_folder(name)

    def receives(self, mail, folder="INBOX", flags=(), at=None):
        """Return the id by which an agent knows it."""
        with self.client() as client:
            client.append(folder, mail if isinstance(mail, bytes) else mail.as_bytes(), flags, at)
            state = client.folder_status(folder)
        return f"{folder}:{state[b'UIDVALIDITY']}:{state[b'UIDNEXT'] - 1}"

    def holds(self, folder="INBOX"):
        """Return each message, with its `flags`."""
        with self.client() as client:
            client.select_folder(folder, readonly=True)
            found = client.fetch(client.search(), ["FLAGS", "BODY.PEEK[]"]).values()
        mails = [parsed(each[b"BODY[]"]) for each in found]
        for mail, facts in zip(mails, found, strict=True):
            mail.flags = {each.decode()[1:] for each in facts[b"FLAGS"]} - {"Recent"}
        return mails


def parsed(content):
    return email.message_from_bytes(content, policy=email.policy.default)


def mail(subject="Berths", body="Is one free?", sender="Odile <odile@ferry.example>", files=(), **headers):
    message = EmailMessage()
    usual = {
        "From": sender,
        "To": ADDRESS,
        "Subject": subject,
        "Message_ID": make_msgid(domain="ferry.example"),
    }
    for name, value in (usual | headers).items():
        message[name.replace("_", "-")] = value
    message.set_content(body)
    for name, content in files:
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message


class Smtp:
    """It checks logins, and keeps what it takes in `sent`, each with its `recipients`."""

    def __init__(self, password=PASSWORD, **options):
        self.password, self.sent, self.logins = password, [], []
        self.refusals = {}  # an answer, by recipient
        self.answer = "250 OK"  # to a mail. None hangs up, and "" never answers
        self.on_mail = lambda content: None
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        usual = {"authenticator": self._check, "auth_require_tls": False}
        self.controller = Controller(self, "127.0.0.1", self.port, ready_timeout=60, **usual | options)

    def __enter__(self):
        self.controller.start()
        return self

    def __exit__(self, *_):
        self.controller.stop()

    def _check(self, server, session, envelope, mechanism, login):
        self.logins.append(login.login.decode())
        is_right = login.password.decode() == self.password
        return AuthResult(
            success=is_right,
            handled=False,
            message=None if is_right else f"535 Not {login.password.decode()}",
        )

    async def auth_XOAUTH2(self, server, words):
        is_right = f"auth=Bearer {self.password}\1".encode() in base64.b64decode(words[1])
        return AuthResult(success=is_right, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos += [] if address in self.refusals else [address]
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if not self.answer or self.answer.startswith("2"):
            self.on_mail(envelope.content)
            self.sent.append(message := parsed(envelope.content))
            message.recipients = envelope.rcpt_tos
        if self.answer is None:
            server.transport.abort()
        return self.answer or await asyncio.Future()
