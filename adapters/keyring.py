"""What Ralph keeps outside the database, in `$RALPH_HOME`: keys, and each ledger's newest head.

ledgers/<origin>/<key id>.pem, <key id>.vkey    never overwritten
ledgers/<origin>/<key id>.final                 the last checkpoint under a rotated key
ledgers/<origin>/first-origin                   of a restored ledger
ledgers/<origin>/began-at                       its size just after a restore that told nothing new
ledgers/<origin>/checkpoint                     only ever moves forward
ledgers/<origin>/path                           where the ledger was last written: a path or a URL
ledgers/<origin>/database                       if a URL: which database that was
paths/<hash of a place>                         which ledger was last written there
"""

import os
import re
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import orjson
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ..domain.errors import InputError, VerificationError
from ..domain.ledger.checkpoint import Checkpoint
from ..domain.ledger.note import FormatError, Signer, VerifierKey
from ..domain.ledger.trust import Held, Occupant, OutsideCheckpoint, Trust
from . import files

KEY_VARIABLE = "RALPH_SIGNING_KEY"


def default_home() -> Path:
    from click import get_app_dir

    return Path(os.environ.get("RALPH_HOME") or get_app_dir("ralph"))


class Keyring:
    def __init__(self, home: Path) -> None:
        self.home = home.absolute()

    def folder(self, origin: str) -> Path:
        return self.home / "ledgers" / folder_name(origin)

    def trust(self, origins: Sequence[str], place: str) -> Trust:
        """`origins` are all that the ledger has had, the present one last."""
        keys = [key for origin in origins for key in self.public_keys(origin)]
        outside, written_at = self.outside(origins[-1]), self.recorded_place(origins[-1])
        if written_at not in (None, place):
            outside = [replace(each, written_at=written_at) for each in outside]
        last = self.occupant(place)
        return Trust(
            keys, outside, Occupant(last, str(self.occupant_file(place))) if last else None
        )

    # Keys

    def public_keys(self, origin: str) -> list[VerifierKey]:
        supplied = _supplied_signer(origin)
        return _vkeys_in(self.folder(origin)) + ([supplied.key] if supplied else [])

    def signer(self, key: VerifierKey) -> Signer:
        supplied = _supplied_signer(key.name)
        if supplied and supplied.key == key:
            return supplied
        file = self.key_file(key)
        if pem := _read(file):
            stored = Signer(key.name, _private_key(pem, str(file)))
            if stored.key == key:
                return stored
        raise VerificationError(
            f"the private key of {key.name} is not in {file} or {KEY_VARIABLE}, so the ledger can "
            "be read but not written; if the key is lost for good, go on with `ralph restore`"
        )

    def key_file(self, key: VerifierKey) -> Path:
        return self.folder(key.name) / f"{key.id.hex()}.pem"

    def new_signer(self, origin: str) -> Signer:
        """The first key of a new ledger. Nothing is stored until `keep`."""
        if self.checkpoint(origin):
            raise InputError(
                f"the origin {origin} already names the ledger at {self.recorded_place(origin)}; "
                "choose another, so that no two histories are signed under one name"
            )
        return _supplied_signer(origin) or fresh_signer(origin)

    def keep(self, signer: Signer) -> None:
        """Store a key before any event names it. A supplied private key stays off the disk."""
        from cryptography.hazmat.primitives import serialization as formats

        file = self.key_file(signer.key)
        files.make_private_folder(file.parent)
        supplied = _supplied_signer(signer.key.name)
        if not (file.exists() or (supplied and supplied.key == signer.key)):
            pem = signer.private.private_bytes(
                formats.Encoding.PEM, formats.PrivateFormat.PKCS8, formats.NoEncryption()
            )
            files.write_atomically(file, pem)
        if not file.with_suffix(".vkey").exists():
            files.write_atomically(file.with_suffix(".vkey"), f"{signer.key}\n".encode())

    # The outside checkpoint

    def checkpoint(self, origin: str) -> Checkpoint | None:
        file = self.folder(origin) / "checkpoint"
        data = _read(file)
        try:
            return None if data is None else Checkpoint.parse(data)
        except FormatError as error:
            raise VerificationError(f"{file}: {error}") from None

    def outside(self, origin: str) -> list[OutsideCheckpoint]:
        newest, source = self.checkpoint(origin), str(self.folder(origin) / "checkpoint")
        return [OutsideCheckpoint(source, newest, Held.AT_HOME)] if newest else []

    def keep_final(self, key: VerifierKey, head: Checkpoint) -> Path:
        """The last checkpoint under a key, at which a trust file can end that key."""
        file = self.key_file(key).with_suffix(".final")
        files.write_atomically(file, bytes(head))
        return file

    def advance(self, head: Checkpoint) -> None:
        folder = self.folder(head.origin)
        files.make_private_folder(folder)
        with files.locked(folder / "lock"):
            known = self.checkpoint(head.origin)
            if known is None or known.size < head.size:
                files.write_atomically(folder / "checkpoint", bytes(head))

    # Where each ledger lives

    def recorded_place(self, origin: str) -> str | None:
        data = _read(self.folder(origin) / "path")
        return os.fsdecode(data) if data else None

    def record_place(self, origin: str, place: str) -> None:
        former = self.recorded_place(origin)
        if former and former != place and _read(self.occupant_file(former)) == origin.encode():
            self.occupant_file(former).unlink(missing_ok=True)
        for file, data in (
            (self.folder(origin) / "path", os.fsencode(place)),
            (self.occupant_file(place), origin.encode()),
        ):
            if _read(file) != data:
                files.make_private_folder(file.parent)
                files.write_atomically(file, data)

    def recorded_database(self, origin: str) -> str | None:
        return _read_text(self.folder(origin) / "database")

    def record_database(self, origin: str, identity: str) -> None:
        """Unlike a file, one at another address cannot be looked at later."""
        if self.recorded_database(origin) != identity:
            files.write_atomically(self.folder(origin) / "database", identity.encode())

    def occupant(self, place: str) -> str | None:
        return _read_text(self.occupant_file(place))

    def lost_from(self, place: str) -> str | None:
        """For a place that holds no ledger: the origin of the one that it held."""
        origin = self.occupant(place)
        # With no checkpoint, it is only a creation that a crash cut short.
        return origin if origin and files.exists(self.folder(origin) / "checkpoint") else None

    def occupant_file(self, place: str) -> Path:
        return self.home / "paths" / _short_hash(os.fsencode(place))

    # Where a restored ledger came from

    def family_keys(self, first: str) -> list[VerifierKey]:
        """Every key that a ledger or any restore of it has had here. Each names its origin."""
        marks = sorted(self.home.glob("ledgers/*/first-origin"))
        restores = [mark.parent for mark in marks if _read_text(mark) == first]
        return [key for folder in (self.folder(first), *restores) for key in _vkeys_in(folder)]

    def record_first_origin(self, origin: str, first: str) -> None:
        files.write_atomically(self.folder(origin) / "first-origin", first.encode())

    def record_beginning(self, head: Checkpoint) -> None:
        files.write_atomically(self.folder(head.origin) / "began-at", b"%d" % head.size)

    def is_beginning(self, head: Checkpoint) -> bool:
        return _read(self.folder(head.origin) / "began-at") == b"%d" % head.size


def folder_name(origin: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9-]+", "-", origin)[:48]
    return f"{readable}-{_short_hash(origin.encode())}"


def fresh_signer(origin: str) -> Signer:
    return Signer(origin, Ed25519PrivateKey.generate())


def public_pem(key: VerifierKey) -> str:
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    public = Ed25519PublicKey.from_public_bytes(key.public)
    return public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def given_key(text: str) -> VerifierKey:
    """A verifier key as a user passes it: the key itself, or the name of a file that holds it.

    The file may also be the JSON that `ralph key show` writes to a pipe.
    """
    in_file = Path(text).is_file()
    vkey = files.read_bounded(Path(text), 4096).decode("utf-8-sig", "replace") if in_file else text
    with suppress(ValueError, TypeError, LookupError):
        vkey = str(orjson.loads(vkey)["vkey"])
    try:
        return VerifierKey.parse(vkey.strip())
    except FormatError as error:
        place = text if in_file else "--key names no file, and is no key"
        raise InputError(f"{place}: {error}; `ralph key show` prints one") from None


def _supplied_signer(origin: str) -> Signer | None:
    supplied = os.environb.get(KEY_VARIABLE.encode(), b"").strip()
    return Signer(origin, _private_key(supplied, KEY_VARIABLE)) if supplied else None


def _private_key(data: bytes, place: str) -> Ed25519PrivateKey:
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        if not data.startswith(b"-----"):
            return Ed25519PrivateKey.from_private_bytes(b64decode(data, validate=True))
        if isinstance(key := load_pem_private_key(data, None), Ed25519PrivateKey):
            return key
    except ValueError, TypeError, UnsupportedAlgorithm:
        pass
    raise InputError(f"{place} is not an Ed25519 private key, as plain PEM or 32 bytes in base64")


def _vkeys_in(folder: Path) -> list[VerifierKey]:
    return [_read_vkey(file) for file in sorted(folder.glob("*.vkey"))]


def _read_vkey(file: Path) -> VerifierKey:
    try:
        return VerifierKey.parse(file.read_text("utf-8", "replace").strip())
    except FormatError as error:
        raise VerificationError(f"{file}: {error}") from None


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError, NotADirectoryError:
        return None


def _read_text(file: Path) -> str | None:
    data = _read(file)
    return data.decode(errors="replace") if data else None


def _short_hash(data: bytes) -> str:
    return sha256(data).hexdigest()[:24]
