"""Read what a verifier is given from outside: `--key`, `--trust` and `--checkpoint`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..domain.errors import InputError
from ..domain.ledger.checkpoint import Checkpoint
from ..domain.ledger.note import ED25519, FormatError, VerifierKey
from ..domain.ledger.receipts import COSIGNATURE
from ..domain.ledger.trust import EndedKey, OutsideCheckpoint, Trust
from . import files, workspace
from .anchors import folder
from .keyring import given_key

PathName = str | os.PathLike[str]

# An export's envelope, with every receipt in it, is the largest thing that holds a checkpoint.
MAX_ENVELOPE_BYTES = 64_000_000
MAX_ROOTS_BYTES = 1_000_000
_LISTS = ("keys", "witnesses", "tsa_roots", "checkpoints")


@dataclass(frozen=True)
class Given:
    trust: Trust
    checkpoints: Sequence[Path]
    """Read only when asked for, since a folder holds those of many ledgers."""
    excludes_home: bool

    def about(self, first_origin: str) -> Trust:
        outside = []
        for path in self.checkpoints:
            if path.is_dir():
                outside += folder.collected(path, first_origin)
            else:
                outside.append(OutsideCheckpoint(str(path), read_checkpoint(path)))
        return self.trust | Trust(checkpoints=outside)


def given(keys: Sequence[str], file: PathName | None, checkpoints: Sequence[PathName]) -> Given:
    trust, places = Trust([given_key(key) for key in keys]), [Path(each) for each in checkpoints]
    if file is not None:
        path = Path(file)
        settings = _settings(path)
        trust |= _trust(settings, path)
        places += [path.parent / name for name in settings.get("checkpoints", ())]
    return Given(trust, places, excludes_home=bool(keys) or file is not None)


def read_checkpoint(path: Path) -> Checkpoint:
    if path.suffix in (".jsonl", ".csv", ".html"):
        envelope = path.with_suffix(".jsonl.dsse.json")
        raise InputError(f"{path} holds no checkpoint; name the export's envelope, {envelope}")
    data = files.read_bounded(path, MAX_ENVELOPE_BYTES)
    if data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        from ..domain.export.statement import checkpoint_in

        try:
            data = checkpoint_in(data)
        except FormatError as error:
            raise InputError(f"{path}: {error}") from None
    return folder.parse_saved(data, path)


def witness_key(vkey: str, place: object) -> VerifierKey:
    return _key(vkey, COSIGNATURE, place)


def read_roots(path: Path) -> list[bytes]:
    from cryptography.hazmat.primitives.serialization import Encoding
    from cryptography.x509 import load_pem_x509_certificates

    try:
        certificates = load_pem_x509_certificates(files.read_bounded(path, MAX_ROOTS_BYTES))
    except ValueError:
        raise InputError(f"{path} does not hold certificates in PEM") from None
    return [certificate.public_bytes(Encoding.DER) for certificate in certificates]


def _settings(path: Path) -> dict[str, Any]:
    """A key that is mistyped must not pass: it could be the one that ends a stolen key."""
    settings = workspace.read_config(path)
    for name, value in settings.items():
        if name == "ended":
            if not isinstance(value, list) or not all(map(_is_ending, value)):
                raise InputError(f"{path}: each [[ended]] has a key and a checkpoint, and no more")
        elif name not in _LISTS:
            raise InputError(f"{path}: {name!r} is not one of {', '.join(_LISTS)} and ended")
        elif not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise InputError(f'{path}: {name} should be a list of text, like ["…"]')
    return settings


def _is_ending(table: object) -> bool:
    shape = {name: type(value) for name, value in table.items()} if type(table) is dict else None
    return shape == {"key": str, "checkpoint": str}


def _trust(settings: Mapping[str, Any], path: Path) -> Trust:
    here = path.parent
    ended = [
        EndedKey(
            _key(end["key"], ED25519, f"{path}: ended"), read_checkpoint(here / end["checkpoint"])
        )
        for end in settings.get("ended", ())
    ]
    keys = [_key(key, ED25519, f"{path}: keys") for key in settings.get("keys", ())]
    return Trust(
        keys=[*keys, *(end.key for end in ended)],
        ended=ended,
        witnesses=[witness_key(key, f"{path}: witnesses") for key in settings.get("witnesses", ())],
        tsa_roots=[
            der for name in settings.get("tsa_roots", ()) for der in read_roots(here / name)
        ],
    )


def _key(vkey: str, algorithm: bytes, place: object) -> VerifierKey:
    try:
        return VerifierKey.parse(vkey.strip(), algorithm)
    except FormatError as error:
        raise InputError(f"{place}: {error}") from None
