"""Make a user's kind from its prompt file and its JSON Schema, or from the ledger's copy."""

import re
from pathlib import Path
from string import Template
from typing import Any

import orjson

from ... import prompts
from ...adapters import files, text_files
from ...domain import jsontext, secrets
from ...domain.dispatch.contracts import RESULT_CONTRACTS, own_wire_schema
from ...domain.dispatch.own_schema import SchemaError
from ...domain.dispatch.policy import Policy
from ...domain.errors import InputError
from .cases import Definition, Instructions, own_contract
from .kind_settings import KindSettings

MAX_FILE_BYTES = 200_000
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")


def instructions(
    name: str, settings: KindSettings, recorded: Definition | None, policy: Policy
) -> Instructions:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"ralph.toml: the kind {name[:64]!r} should be named with up to 64 ASCII letters, "
            "digits, _ or -, and start with a letter"
        )
    if recorded is None and not (settings.prompt and settings.schema_file):
        raise InputError(
            f"ralph.toml: kinds.{name} needs both prompt and schema, since it is not one of: "
            + ", ".join(RESULT_CONTRACTS)
        )
    definition = _definition(settings, recorded)
    try:
        schema = own_contract(orjson.dumps(definition.schema)).schema
    except SchemaError as error:
        raise InputError(f"{settings.schema_file or definition.schema_file}: {error}") from None
    shown = orjson.dumps(schema).decode()
    if len(shown) > MAX_FILE_BYTES:
        raise InputError(f"{settings.schema_file}: with $ref written out, the schema is too long")
    prompt = Template(prompts.read("own_kind.md")).substitute(
        policy.as_dict(), instructions=definition.prompt, schema=shown
    )
    return Instructions(prompt, own_wire_schema(schema), definition)


def _definition(settings: KindSettings, recorded: Definition | None) -> Definition:
    parts = dict(vars(recorded)) if recorded else {}
    if file := _to_read(settings.prompt, parts.get("prompt_file")):
        parts |= {"prompt_file": file.name, "prompt": _read_prompt(file)}
    if file := _to_read(settings.schema_file, parts.get("schema_file")):
        parts |= {"schema_file": file.name, "schema": _read_schema(file)}
    return Definition(**parts)


def _to_read(configured: str | None, recorded_name: str | None) -> Path | None:
    """A recorded file may go. A new name that leads nowhere is a mistake, and is reported."""
    if configured is None:
        return None
    file = Path(configured)
    return None if file.name == recorded_name and not file.exists() else file


def _read_prompt(file: Path) -> str:
    prompt = text_files.read(file, MAX_FILE_BYTES).strip()
    if not prompt:
        raise InputError(f"{file}: the prompt is empty")
    _refuse_secrets(file, prompt)
    return prompt


def _read_schema(file: Path) -> Any:
    try:
        schema = jsontext.parse(files.read_bounded(file, MAX_FILE_BYTES))
        _refuse_secrets(file, jsontext.canonical(schema).decode())
    except jsontext.JsonError as error:
        raise InputError(secrets.mask(f"{file}: not valid JSON: {error}")) from None
    return schema


def _refuse_secrets(file: Path, text: str) -> None:
    if secrets.holds_secret(text):
        raise InputError(f"{file}: it holds what looks like a credential; remove it")
