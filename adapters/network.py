"""What every HTTP client here shares: the check of an address, and the one proxy that is obeyed."""

import ipaddress
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from ..domain.errors import InputError
from ..domain.validation import web_url

PROXY_VARIABLE = "RALPH_HTTPS_PROXY"

_HOST = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-f:.]*:[0-9a-f:.]*", re.ASCII)


def checked_url(url: str, name: str) -> str:
    try:
        web_url(url)
    except ValueError as error:
        raise InputError(f"{name} {error}; write it like http://127.0.0.1:8080") from None
    if not _HOST.fullmatch(host_of(url)):
        raise InputError(f"{name} has no valid host name; write the name in ASCII")
    return url


def proxy_for(url: str, environ: Mapping[str, str]) -> str | None:
    proxy = environ.get(PROXY_VARIABLE, "").strip()
    if not proxy:
        return None
    address = checked_url(re.sub(r"//[^/?#\s]*@", "//", proxy, count=1), PROXY_VARIABLE)
    # A proxy on another machine cannot reach this one's loopback, and need not see the request.
    return None if is_loopback(url) and not is_loopback(address) else proxy


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def is_loopback(url: str) -> bool:
    try:
        return ipaddress.ip_address(host_of(url)).is_loopback
    except ValueError:
        return host_of(url) == "localhost"
