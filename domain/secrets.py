"""Recognise credentials, by the name of a field or by the shape of a value."""

import re

MASK = "[secret removed]"

_NAMES = frozenset(
    {"api_key", "apikey", "authorization", "credential", "credentials"}
    | {"password", "secret", "token"}
)
_NAME_ENDINGS = ("_password", "_secret", "_api_key", "_access_token")

# Each shape starts with a literal, so the scan skips ahead quickly. The look-behinds keep
# "risk-management" out, and let a long run of look-alikes be tried once, not at every offset.
_SHAPES = re.compile(
    r"""
      sk-(?<![A-Za-z0-9]sk-)ant-[\w-]{16,}
    | sk-(?<![\w-]sk-)(?=[\w-]{32})(?=[\w-]{0,200}?[A-Za-z0-9]{20})[\w-]+
    | AKIA[A-Z0-9]{16}
    | ghp_[A-Za-z0-9]{20,}
    | github_pat_\w{20,}
    | xox[abprs]-[A-Za-z0-9-]{10,}
    | -----BEGIN[A-Z ]{1,40}PRIVATE\ KEY-----[A-Za-z0-9+/=\s\\]*+
    | eyJ(?<![\w-]eyJ)[\w-]{20,}+\.eyJ[\w-]{20,}+\.[\w-]*
    """,
    re.VERBOSE | re.ASCII,
)


def names_secret(key: str) -> bool:
    name = key.strip().lower().replace("-", "_")
    return name in _NAMES or name.endswith(_NAME_ENDINGS)


def holds_secret(text: str) -> bool:
    return _SHAPES.search(text) is not None


def mask(text: str) -> str:
    return _SHAPES.sub(MASK, text)
