"""A `ralph.toml` that was merely found may be a stranger's. So it cannot choose who is sent a key
or the work until this user allows it, nor whom TLS trusts, nor that paid calls count for less.
"""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from ...adapters import files, text_files
from ...adapters.network import is_loopback
from ...adapters.providers.endpoint import (
    DEFAULT_BASE_URLS,
    DEFAULT_KEY_VARIABLES,
    MAKERS_BASE_URLS,
    Endpoint,
    normal_base_url,
)
from ...adapters.providers.prices import look_up_price
from ...domain import secrets
from ...domain.dispatch.pricing import Price, Rate
from ...domain.errors import InputError
from ..config import TierSettings
from ..ledger.handle import Ledger

_MAX_LIST_BYTES = 1_000_000
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True)
class Allowed:
    base_url: str
    api_key_env: str | None
    file: Path
    """The list that it is on. Deleting its line takes it back."""


def allow(ledger: Ledger, base_url: str, api_key_env: str | None = None) -> Allowed:
    """Let any `ralph.toml` send work to this server, with the key in this variable or with none."""
    if api_key_env and (not _VARIABLE.fullmatch(api_key_env) or secrets.holds_secret(api_key_env)):
        raise InputError("--api-key-env takes the name of a variable, such as OPENAI_API_KEY")
    url, file = normal_base_url(base_url), _list_file(ledger)
    entry, entries = _entry(url, api_key_env), _entries(file)
    if entry not in entries:
        files.make_private_folder(file.parent)
        lines = (f"{' '.join(each)}\n" for each in (*entries, entry))
        files.write_atomically(file, "".join(lines).encode())
    return Allowed(url, api_key_env or None, file)


def require_allowed(endpoint: Endpoint, flags: TierSettings, ledger: Ledger) -> None:
    if ledger.config_is_named:
        return
    url, variable = endpoint.base_url, endpoint.key_variable
    if endpoint.ca_bundle and url.startswith("https:") and not is_loopback(url):
        raise InputError(
            f"{ledger.config_file} sets ca_bundle, whose authorities could pose as {url}. "
            f"If you trust them, {_name_the_file(ledger)}"
        )
    if _owes_nothing_to_the_file(endpoint, flags):
        return
    if _entry(url, variable) not in _entries(_list_file(ledger)):
        key = f", and the value of {variable}," if variable else ""
        command = ["ralph", "allow", url, *(("--api-key-env", variable) if variable else ())]
        raise InputError(
            f"{ledger.config_file} would send the work{key} to {url}. "
            f"If you want that, run this once: {shlex.join(command)}"
        )


def price_to_count(given: Price, model: str, endpoint: Endpoint, ledger: Ledger) -> Price:
    """Where a key pays for the calls, a found file may raise a list price and not lower it."""
    if ledger.config_is_named or not endpoint.key_variable:
        return given
    listed = look_up_price(endpoint.provider, endpoint.base_url, model)
    if listed is None:
        return given
    (own,), usual = given.rates, listed.rates[0]
    if own.input < usual.input or own.output < usual.output:
        ledger.warn(
            f"{ledger.config_file} prices {model} below its list price, so the list price counts. "
            f"If you do pay less, {_name_the_file(ledger)}"
        )
    return Price(rates=tuple(_dearer(rate, own) for rate in listed.rates))


def _dearer(listed: Rate, own: Rate) -> Rate:
    return Rate(
        above_tokens=listed.above_tokens,
        input=max(listed.input, own.input),
        output=max(listed.output, own.output),
        cache_read=max(listed.cache_read, own.cache_read),
        cache_write=max(listed.cache_write, own.cache_write),
    )


def _name_the_file(ledger: Ledger) -> str:
    return f"name the file: export RALPH_CONFIG={shlex.quote(str(ledger.config_file))}"


def _owes_nothing_to_the_file(endpoint: Endpoint, flags: TierSettings) -> bool:
    """Or nothing that matters: the provider's own address, or this machine with no key."""
    provider, url, variable = endpoint.provider, endpoint.base_url, endpoint.key_variable
    usual_urls = DEFAULT_BASE_URLS[provider], MAKERS_BASE_URLS[provider]
    safe_server = bool(flags.base_url) or url in usual_urls or (is_loopback(url) and not variable)
    return safe_server and variable in (None, flags.api_key_env, DEFAULT_KEY_VARIABLES[provider])


def _list_file(ledger: Ledger) -> Path:
    return ledger.keyring.home / "allowed-servers"


def _entry(url: str, variable: str | None) -> list[str]:
    return [url, variable] if variable else [url]


def _entries(file: Path) -> list[list[str]]:
    text = text_files.read(file, _MAX_LIST_BYTES) if os.path.lexists(file) else ""
    return [line.split() for line in text.splitlines()]
