"""Tell a server's URL from a path. A URL may hold a password, so no message here repeats one."""

import re
from collections.abc import MutableMapping

from ...domain.errors import InputError

PASSWORD_VARIABLE = "PGPASSWORD"

_SCHEMES = ("postgresql://", "postgres://")
# Another scheme, a URL that has been through `Path`, or libpq's keywords.
_MEANT_AS_URL = re.compile(r"(?i)\s*[a-z][\w+.:-]*://|\s*postgres[\w+]*:/|(.*[\s?&])?password\s*=")


def is_url(address: str) -> bool:
    if address.startswith(_SCHEMES):
        return True
    if _MEANT_AS_URL.match(address):
        raise InputError("a ledger is a file's path, or a URL like postgresql://user@host/database")
    return False


def require_path(name: str, advice: str) -> None:
    if _MEANT_AS_URL.match(name):
        raise InputError(f"a URL was given where a file belongs; {advice}")


def withhold(environ: MutableMapping[str, str], *, from_server: bool) -> dict[str, str]:
    """Take out, and return, what would let a child process log in to a ledger's server."""
    names = ["RALPH_DB"] * environ.get("RALPH_DB", "").startswith(_SCHEMES)
    names += [PASSWORD_VARIABLE] * from_server
    return {name: environ.pop(name) for name in names if name in environ}
