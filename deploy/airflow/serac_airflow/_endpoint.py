"""From an Airflow connection to the settings of an HTTP client."""

import ipaddress
import json
import re
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import httpx

from serac_airflow.exceptions import SeracError

DEFAULT_PORT = 8470
SCHEMES = ("http", "https")
TLS_OPTIONS = ("tls_ca", "tls_cert", "tls_key")
OPTIONS = (*TLS_OPTIONS, "allow_plaintext", "outage_timeout")
# A call that scans a table answers only when the scan is done.
TIMEOUT = httpx.Timeout(120, connect=10)


@dataclass(frozen=True)
class Endpoint:
    url: httpx.URL
    outage_timeout: float
    client_options: dict[str, Any] = field(repr=False)
    """For httpx's clients. They hold the token."""


def endpoint_of(connection: Any) -> Endpoint:
    try:
        options = _options(connection.extra)
        url = _url(connection, wants_tls=any(name in options for name in TLS_OPTIONS))
        client_options = {
            "base_url": url,
            "headers": _authorization(connection.password or "", url, options),
            "verify": _tls(url, options),
            "timeout": TIMEOUT,
            "follow_redirects": False,
            # A proxy from the environment would read a token that is sent without TLS.
            "trust_env": url.scheme == "https" and not _is_loopback(url),
        }
        return Endpoint(url, _seconds(options.get("outage_timeout", 600)), client_options)
    except (ValueError, httpx.InvalidURL) as error:
        raise SeracError(f"The connection {connection.conn_id} cannot be used: {error}") from None


def _options(extra: str | None) -> dict[str, Any]:
    try:
        options = {name: value for name, value in json.loads(extra or "{}").items() if value not in (None, "")}
    except (ValueError, AttributeError):
        raise ValueError("its extra is not a JSON object.") from None
    if wrong := [name for name in TLS_OPTIONS if not isinstance(options.get(name, ""), str)]:
        raise ValueError(f"{wrong[0]} must be text, such as a file's name.")
    if unknown := sorted(set(options) - set(OPTIONS)):
        raise ValueError(f"its extra has {', '.join(unknown)}. The options are {', '.join(OPTIONS)}.")
    return options


def _url(connection: Any, wants_tls: bool) -> httpx.URL:
    host, prefix = (connection.host or "").strip(), (connection.schema or "").strip()
    if "@" in host:
        raise ValueError("its host holds a user or a password. Give the token as the connection's password.")
    # Airflow makes a URI's scheme the connection's type, and its path the schema. Its HTTP connections have their
    # scheme as the schema.
    scheme, _, address = host.rpartition("://")
    if prefix.lower() in SCHEMES:
        scheme, prefix = scheme or prefix, ""
    if connection.conn_type in SCHEMES:
        scheme = scheme or connection.conn_type
    if re.fullmatch(r"[\da-fA-F]*(:[\da-fA-F]*){2,}", address):
        address = f"[{address}]"  # Airflow takes the brackets off a URI's IPv6 address.
    url = httpx.URL(f"{scheme or 'https'}://{address}")
    if url.scheme not in SCHEMES or not url.host:
        raise ValueError(f"its host is {host!r}. Give that of Serac's JSON API, as in https://serac.example.com:8470.")
    if url.scheme == "http" and wants_tls:
        raise ValueError("it has TLS options, and its scheme is http. Start its host with https://.")
    path = "".join(f"/{part}" for part in f"{url.path}/{prefix}".split("/") if part)
    return httpx.URL(
        scheme="http" if not scheme and _is_loopback(url) and not wants_tls else url.scheme,
        host=url.host,
        # httpx forgets a port that is its scheme's default.
        port=urlsplit(f"//{address}").port or connection.port or (None if scheme else DEFAULT_PORT),
        path=path.removesuffix("/v1") + "/v1/",
    )


def _authorization(password: str, url: httpx.URL, options: dict[str, Any]) -> dict[str, str]:
    token = re.sub(r"(?i)^bearer\s+", "", password.strip())
    if not token:
        return {}
    # The HTTP library would quote a bad header in its error.
    if not re.fullmatch(r"[ -~]+", token):
        raise ValueError("its token holds a line break, or a character that is not ASCII. Enter it again.")
    if url.scheme == "http" and not _is_loopback(url) and str(options.get("allow_plaintext")).lower() != "true":
        raise ValueError(
            f"it would send its token to {url.host} in plain text. "
            "Use https://, or set allow_plaintext to true if something else encrypts the network."
        )
    return {"Authorization": f"Bearer {token}"}


def _tls(url: httpx.URL, options: dict[str, Any]) -> ssl.SSLContext:
    if url.scheme == "http":
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Spares loading the system's authorities.
    authority = options.get("tls_ca")
    try:
        if authority and "-----BEGIN" in authority:
            context = ssl.create_default_context(cadata=authority)
        else:
            context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise ValueError(f"tls_ca is neither a PEM certificate nor a readable file of one: {error}") from None
    try:
        if "tls_cert" in options or "tls_key" in options:
            context.load_cert_chain(options.get("tls_cert", ""), options.get("tls_key"))
    except OSError as error:
        raise ValueError(
            f"tls_cert and tls_key must name the PEM files of a certificate and its key: {error}"
        ) from None
    return context


def _seconds(value: object) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?", str(value)):
        raise ValueError(f"outage_timeout is {value!r}, and must be a number of seconds.")
    return float(str(value))


def _is_loopback(url: httpx.URL) -> bool:
    try:
        return ipaddress.ip_address(url.host).is_loopback
    except ValueError:
        return url.host == "localhost"
