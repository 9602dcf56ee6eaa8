"""What git ignores, and by which rule."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from .command import Git, text


def ignored(git: Git) -> list[bytes]:
    """Files, and folders (with a slash) that are ignored as a whole."""
    options = ("--porcelain", "--ignored=matching", "-unormal", "--ignore-submodules")
    records = git.records("status", *options, "--no-renames")
    return [record[3:] for record in records if record.startswith(b"!! ")]


def rules(git: Git, paths: Iterable[bytes]) -> list[str]:
    """Each rule as `folder:pattern`, from the ignore files among `paths` and those outside."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    personal = git.ask("config", "--path", "core.excludesFile") or settings / "git/ignore"
    sources = [os.fsencode(git.path_of("info/exclude")), os.fsencode(personal)]
    found = set()
    for source in [*sources, *(path for path in paths if path.endswith(b".gitignore"))]:
        with suppress(OSError):
            lines = (git.root / os.fsdecode(source)).read_bytes().removeprefix(b"\xef\xbb\xbf")
            found |= {_rule(source, line) for line in lines.splitlines()}
    return sorted(found)


def by_other_rules(git: Git, paths: list[bytes], known: Collection[str]) -> list[bytes]:
    """Those of the ignored `paths` that no known rule accounts for, other than tools' caches."""
    listed = b"".join(b"./%b\0" % path for path in paths)
    answer = git.ask("check-ignore", "--no-index", "--verbose", "-z", "--stdin", stdin=listed)
    fields = os.fsencode(answer or "").split(b"\0")[:-1]
    return [
        path.removeprefix(b"./")
        for source, pattern, path in zip(fields[::4], fields[2::4], fields[3::4], strict=True)
        if _rule(source, pattern) not in known
        and not (git.root / os.fsdecode(source)).with_name("CACHEDIR.TAG").exists()
    ]


def _rule(source: bytes, pattern: bytes) -> str:
    in_tree = source.endswith(b".gitignore") and not source.startswith(b"/")
    return text(b"%b:%b" % (source.rpartition(b"/")[0] if in_tree else b"", pattern.strip()))
