"""Shared field types for documents that people and models write, and their errors in words."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, ValidationError
from pydantic_core import ErrorDetails

from . import jsontext

_TEXT_PATTERN = r"\S"
_NOT_IN_URL = re.compile(r"[\s\x00-\x1f]")
_RELATIVE_FILE = re.compile(r"file:[^/\\\x00-\x1f][^\x00-\x1f]*")
_WORDING = {
    "missing": "is missing",
    "extra_forbidden": "is not a known key",
    "model_type": "should be an object",
    "dict_type": "should be an object",
    "list_type": "should be an array",
    "string_type": "should be text",
    "string_unicode": "holds a lone surrogate, which is not valid Unicode",
}


def web_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 - reading the port is what checks it
    except ValueError:
        raise ValueError("is not a valid URL") from None
    if "@" in parts.netloc:
        raise ValueError("must not hold a user name or a password")
    if parts.scheme not in ("http", "https") or not parts.hostname or _NOT_IN_URL.search(url):
        raise ValueError("should be an http or https URL with no spaces")
    return url


def source_url(url: str) -> str:
    """A web address, or `file:` and a relative path. Either is only a name: none is opened."""
    if not url.startswith("file:"):
        return web_url(url)
    if not _RELATIVE_FILE.fullmatch(url):
        raise ValueError("should be file: and a relative path, as in file:acme/about.txt")
    return url


Text = Annotated[str, Field(pattern=_TEXT_PATTERN)]
Url = Annotated[str, Field(max_length=2048), AfterValidator(web_url)]
SourceUrl = Annotated[str, Field(max_length=2048), AfterValidator(source_url)]


def problems(error: ValidationError) -> list[str]:
    """Each fault with its place. The faulty value is never repeated: it may be a secret."""
    return [describe(detail) for detail in error.errors(include_input=False, include_url=False)]


def describe(detail: ErrorDetails) -> str:
    return f"{jsontext.path(detail['loc']) or 'the document'} {_wording(detail)}"


def _wording(detail: ErrorDetails) -> str:
    if detail.get("ctx", {}).get("pattern") == _TEXT_PATTERN:
        return "is empty"
    if detail["type"] in _WORDING:
        return _WORDING[detail["type"]]
    message = detail["msg"].replace(" after validation", "")
    return re.sub(r"^(Value error,|Input|String|List) ", "", message)
