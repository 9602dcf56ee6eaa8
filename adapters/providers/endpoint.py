"""Where a tier's calls go and with which key, checked before any call is made."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ...domain import secrets
from ...domain.errors import InputError
from ..network import PROXY_VARIABLE, checked_url, host_of, is_loopback, proxy_for

ANTHROPIC_HOST = "api.anthropic.com"
MAKERS_BASE_URLS = {"anthropic": f"https://{ANTHROPIC_HOST}", "openai": "https://api.openai.com"}
DEFAULT_BASE_URLS = {**MAKERS_BASE_URLS, "openai": "http://127.0.0.1:8000"}
DEFAULT_KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}

_TOKEN_FIELDS = ("max_tokens", "max_completion_tokens")
_ANTHROPIC_EFFORTS = ("low", "medium", "high", "xhigh", "max")
_EFFORTS = {"anthropic": _ANTHROPIC_EFFORTS, "openai": ("none", "minimal", *_ANTHROPIC_EFFORTS)}
_NO_KEY_HINT = 'For a server that needs no key, pass --api-key-env "".'

_VERSION_IN_PATH = re.compile(r"/v\d\w*(/|$)")
_KEY = re.compile(r"[!-~]{1,8192}")
# Short upper-case words. Anything else may be a key, given in place of its variable's name.
_SAFE_TO_SHOW = re.compile(r"[A-Z][A-Z0-9]{0,14}(_+[A-Z0-9]{1,15})*")


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: str
    """The dialect: "anthropic" or "openai"."""
    base_url: str
    api_key: str | None = field(repr=False)
    structured_output: bool = True
    effort: str | None = None
    token_field: str | None = None
    ca_bundle: Path | None = None
    proxy: str | None = field(default=None, repr=False)
    key_variable: str | None = field(default=None, compare=False)
    """Where `api_key` came from, if there is one."""

    @property
    def host(self) -> str:
        return host_of(self.base_url)

    def url(self, path: str) -> str:
        """Hosts of the OpenAI dialect may have a version of their own, such as /v1beta/openai."""
        prefix = urlsplit(self.base_url).path
        versioned = prefix.endswith("/v1") or (
            self.provider == "openai" and _VERSION_IN_PATH.search(prefix)
        )
        return f"{self.base_url}{'' if versioned else '/v1'}/{path}"


def resolve_endpoint(
    provider: str,
    *,
    base_url: str | None,
    api_key_env: str | None,
    environ: Mapping[str, str],
    structured_output: bool = True,
    effort: str | None = None,
    token_field: str | None = None,
    ca_bundle: Path | None = None,
) -> Endpoint:
    """Apply the defaults, and refuse settings that cannot work or would expose the key."""
    _check_choice("provider", provider, tuple(DEFAULT_BASE_URLS))
    _check_choice("effort", effort, _EFFORTS[provider])
    _check_choice("token_field", token_field, _TOKEN_FIELDS)
    if ca_bundle is not None and not ca_bundle.is_file():
        raise InputError(f"ca_bundle: {ca_bundle} is not a file; name a PEM file of certificates")
    url = normal_base_url(DEFAULT_BASE_URLS[provider] if base_url is None else base_url)
    variable = DEFAULT_KEY_VARIABLES[provider] if api_key_env is None else api_key_env
    key = _read_key(variable, environ)
    proxy = proxy_for(url, environ)
    endpoint = Endpoint(
        provider,
        url,
        key,
        structured_output,
        effort,
        token_field,
        ca_bundle,
        proxy,
        key and variable,
    )
    if key:
        _refuse_cleartext(endpoint, variable)
    else:
        _refuse_missing_key(endpoint, variable)
    return endpoint


def _check_choice(setting: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{setting} should be one of: {', '.join(choices)}")


def normal_base_url(given: str) -> str:
    url = checked_url(given.strip(), "the base URL")
    if "?" in url or "#" in url or secrets.holds_secret(url):
        raise InputError(
            "the base URL is recorded in the ledger, so it must not hold a query, a fragment or "
            "a key; put the key in a variable and name that with --api-key-env"
        )
    parts = urlsplit(url)
    path = re.sub(r"/(chat/completions|messages)$", "", parts.path.rstrip("/"))
    if not _VERSION_IN_PATH.search(bare := path.removesuffix("/v1")):
        path = bare
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def _read_key(variable: str, environ: Mapping[str, str]) -> str | None:
    if not variable:
        return None
    if variable not in environ and not _SAFE_TO_SHOW.fullmatch(variable):
        raise InputError(
            "api_key_env names no variable that is set. It takes the name of an environment "
            "variable, such as OPENAI_API_KEY, and not the key itself"
        )
    key = environ.get(variable, "").strip().removeprefix("\ufeff")
    if key and not _KEY.fullmatch(key):
        raise InputError(
            f"the key in {variable} is too long, or holds a space, a line break or a character "
            "outside ASCII; copy it again"
        )
    return key or None


def _refuse_missing_key(endpoint: Endpoint, variable: str) -> None:
    if not variable:
        if endpoint.host == ANTHROPIC_HOST:
            raise InputError(f"{ANTHROPIC_HOST} needs a key; name its variable with --api-key-env")
    elif endpoint.provider == "anthropic" or not is_loopback(endpoint.base_url):
        hint = "" if endpoint.host == ANTHROPIC_HOST else f" {_NO_KEY_HINT}"
        raise InputError(
            f"{variable} is empty or not set; set it to the key for {endpoint.base_url}.{hint}"
        )


def _refuse_cleartext(endpoint: Endpoint, variable: str) -> None:
    if endpoint.base_url.startswith("https:"):
        return
    if not is_loopback(endpoint.base_url):
        route, remedy = f"to {endpoint.host}", "use an https URL"
    elif endpoint.proxy:
        route, remedy = "through the proxy", f"unset {PROXY_VARIABLE}"
    else:
        return
    raise InputError(
        f"the key in {variable} would travel in cleartext {route}; {remedy}. {_NO_KEY_HINT}"
    )
