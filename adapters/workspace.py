"""Find the configuration file and the ledger from the folder that a command runs in."""

import os
import re
from pathlib import Path
from typing import Any

from ..domain.errors import InputError
from . import text_files
from .store.address import is_url

CONFIG_NAME = "ralph.toml"
MAX_CONFIG_BYTES = 1_000_000
MAX_KEY_PARTS = 32

_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""


def find_config() -> Path | None:
    """`RALPH_CONFIG`, else `ralph.toml` here, else the nearest one above within the work tree."""
    if named := os.environ.get("RALPH_CONFIG"):
        return Path(named).absolute()
    for folder in _folders_up_to_work_tree() or [Path.cwd()]:
        if (folder / CONFIG_NAME).is_file():
            return folder / CONFIG_NAME
    return None


def read_config(path: Path) -> dict[str, Any]:
    """The files of users' kinds come back as paths that hold from any folder."""
    config = _read_toml(path)
    kinds = config.get("kinds")
    for kind in kinds.values() if isinstance(kinds, dict) else ():
        for key in ("prompt", "schema") if isinstance(kind, dict) else ():
            if kind.get(key) and isinstance(kind[key], str):
                kind[key] = str(path.parent / os.path.expanduser(kind[key]))  # noqa: PTH111
    return config


def _read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    text = text_files.read(path, MAX_CONFIG_BYTES)
    # tomllib takes time and memory that are quadratic in the parts of a dotted key.
    if re.search(f"(?:{_KEY_PART}){{{MAX_KEY_PARTS}}}", text):
        raise InputError(f"{path}: a dotted key has more than {MAX_KEY_PARTS} parts")
    try:
        tables = tomllib.loads(text)
        if _holds_nul(tables):
            raise InputError(f"{path}: a value holds \\u0000, which no name or path can; remove it")
    except RecursionError:
        raise InputError(f"{path}: it is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    return tables


def _holds_nul(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_nul, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and "\0" in value


def find_ledger(config: Path | None) -> Path | str:
    """A path, or a URL."""
    if named := os.environ.get("RALPH_DB"):
        return named if is_url(named) else Path(named)
    if config and (configured := read_config(config).get("db")) is not None:
        if not isinstance(configured, str) or not configured:
            raise InputError(f"{config}: db should be a path in quotes")
        if is_url(configured):  # The file may be a stranger's, who would get the work and a login.
            raise InputError(f"{config}: db cannot name a server; set RALPH_DB, or pass --db")
        return config.parent / os.path.expanduser(configured)  # noqa: PTH111
    # Under .git it is safe from `git clean`, and from an agent that tidies up.
    common = _git_common_dir()
    return common / "ralph" / "ledger.db" if common else Path("ralph.db")


def _folders_up_to_work_tree() -> list[Path]:
    folders = [Path.cwd(), *Path.cwd().parents]
    tops = (index for index, folder in enumerate(folders) if (folder / ".git").exists())
    return folders[: next(tops, -1) + 1]


def _git_common_dir() -> Path | None:
    if not _folders_up_to_work_tree():
        return None
    import subprocess

    try:
        git = subprocess.run(["git", "rev-parse", "--git-common-dir"], capture_output=True)
    except FileNotFoundError:
        return None
    return Path(os.fsdecode(git.stdout.rstrip(b"\n"))) if git.returncode == 0 else None
