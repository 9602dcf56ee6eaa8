"""Tell a server's URL from a path. A URL may hold a password, so no message here repeats one."""

import re

from ...domain.errors import InputError

PASSWORD_VARIABLE = "PGPASSWORD"
SCHEMES = ("postgresql://", "postgres://")

# Another scheme, a URL that has been through `Path`, or libpq's keywords.
_MEANT_AS_URL = re.compile(r"(?i)\s*[a-z][\w+.:-]*://|\s*postgres[\w+]*:/|(.*[\s?&])?password\s*=")


def is_url(address: str) -> bool:
    if address.startswith(SCHEMES):
        return True
    if _MEANT_AS_URL.match(address):
        raise InputError("a ledger is a file's path, or a URL like postgresql://user@host/database")
    return False


def require_path(name: str, advice: str) -> None:
    if _MEANT_AS_URL.match(name):
        raise InputError(f"a URL was given where a file belongs; {advice}")
