"""Signed notes and their Ed25519 keys, as in c2sp.org/signed-note."""

import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ..errors import VerificationError

ED25519 = b"\x01"
MAX_NOTE_BYTES = 1_000_000
MAX_SIGNATURES = 100

_NAME = re.compile(r"[^\s+]{1,200}")
_CONTROL = re.compile(rb"[\x00-\x09\x0b-\x1f]")


class FormatError(VerificationError):
    """The text is not a well-formed note, checkpoint or key."""


def is_key_name(name: str) -> bool:
    return name.isprintable() and _NAME.fullmatch(name) is not None


def decode_base64(text: str, what: str) -> bytes:
    """Only one spelling of the bytes is accepted, so no edit of the text goes unseen."""
    try:
        raw = b64decode(text, validate=True)
        if b64encode(raw).decode() == text:
            return raw
    except ValueError:
        pass
    raise FormatError(f"{what} is not base64")


@dataclass(frozen=True)
class VerifierKey:
    name: str
    public: bytes
    algorithm: bytes = ED25519

    @classmethod
    def parse(cls, vkey: str, algorithm: bytes = ED25519) -> Self:
        name, key_id, encoded = [*vkey.split("+", 2), "", ""][:3]
        if not is_key_name(name) or not encoded:
            raise FormatError("a verifier key looks like NAME+1a2b3c4d+BASE64")
        raw = decode_base64(encoded, "the last part of the verifier key")
        if raw[:1] != algorithm or len(raw) != 33:
            raise FormatError("the verifier key is not an Ed25519 key of the expected type")
        key = cls(name, raw[1:], algorithm)
        if key.id.hex() != key_id:
            raise FormatError("the verifier key's id does not match its name and its key")
        return key

    @cached_property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + self.algorithm + self.public).digest()[:4]

    def verifies(self, signature: bytes, message: bytes) -> bool:
        try:
            Ed25519PublicKey.from_public_bytes(self.public).verify(signature, message)
        except InvalidSignature:
            return False
        return True

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{b64encode(self.algorithm + self.public).decode()}"


class Signature(NamedTuple):
    name: str
    key_id: bytes
    value: bytes


@dataclass(frozen=True)
class Note:
    text: bytes
    signatures: tuple[Signature, ...]

    @classmethod
    def parse(cls, data: bytes) -> Self:
        if len(data) > MAX_NOTE_BYTES:
            raise FormatError(f"a signed note is at most {MAX_NOTE_BYTES:,} bytes")
        if _CONTROL.search(data):
            raise FormatError("a signed note has LF line ends and no other control character")
        text, divider, block = data.rpartition(b"\n\n")
        if not divider or not block.endswith(b"\n"):
            raise FormatError("a signed note is text, an empty line, then signature lines")
        try:
            text.decode()
            lines = block.decode().split("\n")[:-1]
        except UnicodeDecodeError:
            raise FormatError("a signed note is UTF-8") from None
        if len(lines) > MAX_SIGNATURES:
            raise FormatError(f"a signed note has at most {MAX_SIGNATURES} signatures")
        return cls(text + b"\n", tuple(map(_signature, lines)))

    def is_signed_by(self, key: VerifierKey) -> bool:
        """Signatures by other keys are passed over. One bad signature by this key sinks it."""
        claimed = [s.value for s in self.signatures if (s.name, s.key_id) == (key.name, key.id)]
        return bool(claimed) and all(key.verifies(value, self.text) for value in claimed)

    def __bytes__(self) -> bytes:
        lines = (f"— {s.name} {b64encode(s.key_id + s.value).decode()}\n" for s in self.signatures)
        return self.text + b"\n" + "".join(lines).encode()


class Signer:
    def __init__(self, name: str, private: Ed25519PrivateKey) -> None:
        self.private = private
        self.key = VerifierKey(name, private.public_key().public_bytes_raw())

    def sign_note(self, text: bytes) -> Note:
        return Note(text, (Signature(self.key.name, self.key.id, self.private.sign(text)),))


def _signature(line: str) -> Signature:
    parts = line.split(" ")
    if len(parts) != 3 or parts[0] != "—" or not is_key_name(parts[1]):
        raise FormatError("a signature line is an em dash, a key name and base64")
    raw = decode_base64(parts[2], "the signature")
    if len(raw) < 5:
        raise FormatError("the signature is too short")
    return Signature(parts[1], raw[:4], raw[4:])
