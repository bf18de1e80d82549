"""The usual package registries, and what lets the sandbox's proxy pass on only downloads from them.

A tunnel would also carry an upload under a stranger's account, or a request for another site of the same CDN.
So the proxy ends the command's TLS itself, and makes a request of its own for the same path.
"""

import re
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from yarl import URL

# Go's proxy is left out: it publishes each version that is first asked for, which could spell out a secret.
ANY = ".*"
REGISTRIES = {  # the paths that may be asked of each
    "https://pypi.org": ANY,
    "https://files.pythonhosted.org": ANY,
    "https://registry.npmjs.org": ANY,
    "https://registry.yarnpkg.com": ANY,
    "https://index.crates.io": ANY,
    "https://static.crates.io": ANY,
    "https://rubygems.org": r"versions|(?:info|gems|quick)/.*|\w*specs\.4\.8\.gz",
    "https://index.rubygems.org": r"versions|(?:info|gems|quick)/.*|\w*specs\.4\.8\.gz",
}
DOWNLOAD = re.compile(rb"(GET|HEAD) /((?:[\w.@+!~/-]|%2[1bBfF]|%40){0,400}) HTTP/1\.[01]")
CLIMBS = re.compile(rb"(?:^|/|%2[fF])\.\.?(?:$|/|%2[fF])")
# They choose the form of the answer. No other header is passed on, so no login is.
NEGOTIATING = re.compile(rb"(?i)(?:accept|accept-encoding): [\w +*/,;=.-]{1,200}")
TRUSTING = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"),
    *("PIP_CERT", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO"),
    "npm_config_cafile",  # a `cafile` in the host's or the project's npmrc outranks NODE_EXTRA_CA_CERTS
)


def is_registry(url: URL) -> bool:
    return str(url.origin()) in REGISTRIES


def download_in(url: URL, head: bytes) -> bytes | None:
    """Return the request to make of the registry, or None if the command asks for more than a download."""
    line, *headers = head.split(b"\r\n")
    found = DOWNLOAD.fullmatch(line)
    if not found or CLIMBS.search(found[2]) or not re.fullmatch(REGISTRIES[str(url)], found[2].decode()):
        return None
    own = [b"Host: " + url.raw_authority.encode(), b"User-Agent: Nightcrew", b"Connection: close"]
    kept = list(filter(NEGOTIATING.fullmatch, headers))[:2]
    return b"\r\n".join([b"%s /%s HTTP/1.1" % found.groups(), *own, *kept, b"", b""])


class Tls(NamedTuple):
    as_registry: ssl.SSLContext
    as_client: ssl.SSLContext
    trusted: bytes  # for the command: the system's authorities, and the one that vouches for the proxy


@cache
def tls() -> Tls:
    """The authority's key signs one certificate and is dropped. Only commands in the sandbox trust it."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    authority, own, now = *(ec.generate_private_key(ec.SECP256R1()) for _ in range(2)), datetime.now(UTC)

    def certificate(name: str, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN=Nightcrew {each}") for each in ("CA", name))
        span = now - timedelta(days=1), now + timedelta(days=3650)
        made = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), *span)
        for each in (*extensions, x509.SubjectKeyIdentifier.from_public_key(key.public_key())):
            made = made.add_extension(each, critical=isinstance(each, x509.BasicConstraints | x509.KeyUsage))
        return made.sign(authority, hashes.SHA256()).public_bytes(Encoding.PEM)

    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, False, False, False)
    root = certificate("CA", authority, x509.BasicConstraints(ca=True, path_length=0), signs_certificates)
    leaf = certificate(
        "proxy",
        own,
        x509.SubjectAlternativeName([x509.DNSName(str(URL(each).host)) for each in REGISTRIES]),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.public_key()),
    )
    as_registry = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(leaf + own.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        as_registry.load_cert_chain(file.name)
    system = ssl.get_default_verify_paths().cafile
    trusted = root + (Path(system).read_bytes() if system else b"")
    return Tls(as_registry, ssl.create_default_context(), trusted)
