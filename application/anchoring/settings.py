"""Which anchors are wanted, and what an audit may trust because of them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal
from urllib.parse import urlsplit

from ...adapters import trust_file
from ...adapters.anchors import folder
from ...domain.errors import InputError
from ...domain.ledger.note import VerifierKey
from ...domain.ledger.succession import Succession
from ...domain.ledger.trust import Trust
from ..config import AnchorSettings
from ..ledger import claims
from ..ledger.handle import Ledger

Kind = Literal["folder", "tsa", "witness"]
_MAX_NAME = 256


@dataclass(frozen=True)
class Folder:
    kind: ClassVar[Kind] = "folder"
    path: Path

    @property
    def name(self) -> str:
        return str(self.path).encode(errors="replace").decode()[-_MAX_NAME:]


@dataclass(frozen=True)
class Authority:
    kind: ClassVar[Kind] = "tsa"
    url: str
    roots: Sequence[bytes]

    @property
    def name(self) -> str:
        """It goes into an event for good, and the rest of a URL can hold an account's token."""
        return urlsplit(self.url).netloc[:_MAX_NAME]


@dataclass(frozen=True)
class Witness:
    kind: ClassVar[Kind] = "witness"
    url: str
    key: VerifierKey

    @property
    def name(self) -> str:
        return self.key.name


Anchor = Folder | Authority | Witness


def configured(ledger: Ledger) -> AnchorSettings:
    """With paths that hold from any folder."""
    settings = ledger.config.anchors
    here = ledger.config_file.parent if ledger.config_file else Path()
    paths = {"folder": settings.folder, "tsa_roots": settings.tsa_roots}
    # Unlike Path's own, this leaves `~name` as it is when there is no such user.
    placed = {name: here / os.path.expanduser(path) for name, path in paths.items() if path}  # noqa: PTH111
    return settings.model_copy(update={name: str(path) for name, path in placed.items()})


def anchors_in(settings: AnchorSettings) -> list[Anchor]:
    """Those that can tell of a fork come first, so that a forked history is never timestamped."""
    anchors: list[Anchor] = []
    if settings.witness:
        if not settings.witness_key:
            raise InputError(_needs("a witness", "its public key", "witness_key"))
        key = trust_file.witness_key(settings.witness_key, "the witness's key")
        anchors.append(Witness(settings.witness, key))
    if settings.folder:
        anchors.append(Folder(Path(settings.folder).resolve()))
    if settings.tsa:
        if not settings.tsa_roots:
            raise InputError(_needs("an authority", "its root certificate", "tsa_roots"))
        anchors.append(Authority(settings.tsa, trust_file.read_roots(Path(settings.tsa_roots))))
    return anchors


def trust_with_anchors(ledger: Ledger) -> Trust:
    """Like `Ledger.trust`, with the anchors in `ralph.toml` unless only what is given may count."""
    with ledger.store.snapshot() as snapshot:
        keys = claims.succession(snapshot)
    return ledger.trust_in(keys) | (
        Trust() if ledger.given.excludes_home else trusted(ledger, keys)
    )


def trusted(ledger: Ledger, keys: Succession) -> Trust:
    """What the anchors in `ralph.toml` add to what is known of a ledger. None is contacted."""
    trust = Trust()
    for anchor in anchors_in(configured(ledger)) if keys else ():
        match anchor:
            case Folder(path):
                trust |= Trust(checkpoints=folder.shelved(path, keys.origins[0]))
            case Authority(_, roots):
                trust |= Trust(tsa_roots=roots)
            case Witness(_, key):
                trust |= Trust(witnesses=[key])
    return trust


def _needs(anchor: str, what: str, setting: str) -> str:
    return (
        f"the receipt of {anchor} cannot be verified without {what}; pass "
        f"--{setting.replace('_', '-')}, or set anchors.{setting} in ralph.toml"
    )
