"""Read a URL as libpq does, and keep its password out of every name and message."""

import os
import re
from urllib.parse import quote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from ....domain.errors import InputError
from ..address import PASSWORD_VARIABLE

# libpq would take the rest of such a password for a host or a database, and print it.
_STRAY_AT = re.compile(r"[/?@].*@", re.DOTALL)
_PORTS = re.compile(r"[0-9,]*")
# Without these, a server that has vanished is waited for as long as TCP likes.
_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "4",
    "tcp_user_timeout": "30000",
    "fallback_application_name": "ralph",
}


class Login:
    def __init__(self, url: str) -> None:
        given = _parse(url)
        if not (given.get("dbname") and (given.get("host") or given.get("hostaddr"))):
            raise InputError("the ledger's URL must name a host and a database")
        self.url = url
        """With the password, even if that came from the environment."""
        if "password" not in given and (password := os.environ.get(PASSWORD_VARIABLE)):
            given["password"] = password
            self.url += f"{'&' if '?' in url else '?'}password={quote(password, safe='')}"
        self.parameters = _DEFAULTS | given | {"client_encoding": "UTF8"}
        self.place = _place(given)
        """The same for every user."""


def _parse(url: str) -> dict[str, str]:
    try:
        given = {name: str(value) for name, value in conninfo_to_dict(url).items()}
        if not _STRAY_AT.search(url.partition("://")[2]) and _PORTS.fullmatch(
            given.get("port", "")
        ):
            return given
    except psycopg.Error, UnicodeError:
        pass  # Its message quotes the URL.
    raise InputError(
        "the ledger's URL is not valid; write it as postgresql://user:password@host:port/database, "
        "with only libpq's parameters, and with any @ / ? & or % inside a part percent-encoded"
    )


def _place(given: dict[str, str]) -> str:
    hosts = (given.get("host") or given["hostaddr"]).split(",")
    ports = given.get("port", os.environ.get("PGPORT", "")).split(",")
    names = (f"[{host}]" if ":" in host else quote(host, safe="") for host in hosts)
    pairs = zip(names, ports * len(hosts), strict=False)
    servers = ",".join(f"{name}:{port or 5432}" for name, port in pairs)
    return f"postgresql://{servers}/{quote(given['dbname'], safe='')}"
