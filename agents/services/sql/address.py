"""Where a database is."""

from dataclasses import dataclass

from django.core.exceptions import ValidationError
from yarl import URL

DIALECTS = {
    "postgres": "postgresql",
    "postgresql": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
    "sqlite": "sqlite",
}
PORTS = {"postgresql": 5432, "mysql": 3306}
NAMES = {"postgresql": "PostgreSQL", "mysql": "MySQL", "sqlite": "SQLite"}


@dataclass(frozen=True)
class Address:
    dialect: str
    database: str  # for SQLite, the file's path
    host: str = ""
    port: int = 0
    user: str = ""


def address_of(base_url: str) -> Address:
    """Take a URL apart, or raise a ValidationError. No driver is given the URL itself."""
    try:
        url = URL(base_url)
        dialect, host, port = DIALECTS[url.scheme], url.raw_host or "", url.explicit_port
    except (ValueError, KeyError):
        raise ValidationError("Give an address that begins postgres://, mysql:// or sqlite:///.") from None
    if url.password is not None:
        raise ValidationError("Leave the password out of the address, and give it as the secret `password`.")
    if "?" in base_url or "#" in base_url:
        raise ValidationError("Leave options out of the address. TLS is set by `tls` and `ca_certificate`.")
    if not (url.path + (url.user or "")).isprintable():
        raise ValidationError("The address has a control character.")
    if dialect == "sqlite":
        if host or not url.path.startswith("/") or not url.name:
            raise ValidationError("Give the file's whole path, as in sqlite:///srv/shop.db.")
        return Address(dialect, "/" + url.path.lstrip("/"))
    is_one_host = host and all(each.isalnum() or each in ".-_:" for each in host)
    if not (is_one_host and url.user and len(url.parts) == 2 and url.name):
        raise ValidationError(f"Give a user, one host and a database: {url.scheme}://USER@HOST/DATABASE.")
    return Address(dialect, url.name, host, port or PORTS[dialect], url.user)
