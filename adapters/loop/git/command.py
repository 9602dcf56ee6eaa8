"""Call git's plumbing so that no setting changes what it sees."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from ....domain.errors import InputError, StorageError
from ...files import draft_folder
from ..environment import inherited

SUBMODULE_MODE = b"160000"
RALPH_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "Ralph"), ("EMAIL", "ralph@localhost"))
}
_SETTINGS = (
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustCtime=true",
    "core.checkStat=default",
    "core.safecrlf=false",
)
_PRIVATE_INDEX_SETTINGS = (
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "index.sparse=false",
    "submodule.recurse=false",
    f"core.hooksPath={os.devnull}",
)


class GitError(StorageError):
    """git refused a read or a write."""


class Entry(NamedTuple):
    """A path that differs between two trees, as the newer one has it."""

    path: bytes
    mode: bytes
    id: bytes
    status: bytes
    old_mode: bytes

    @property
    def is_submodule(self) -> bool:
        return SUBMODULE_MODE in (self.mode, self.old_mode)


class SavedIndex(NamedTuple):
    """git rereads a file that is as new as the index, so the time is part of the content."""

    data: bytes
    mtime_ns: int

    @classmethod
    def of(cls, path: Path) -> SavedIndex | None:
        try:
            with path.open("rb") as file:
                return cls(file.read(), os.fstat(file.fileno()).st_mtime_ns)
        except FileNotFoundError:
            return None


@dataclass(frozen=True, slots=True)
class Git:
    root: Path
    index: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)

    def run(
        self, *arguments: str | bytes, stdin: bytes = b"", to: IO[bytes] | None = None
    ) -> bytes:
        done = self._call(arguments, stdin, to)
        if done.returncode != 0:
            said = " ".join(text(done.stderr).split())[-600:]
            raise GitError(f"{self.root}: git {os.fsdecode(arguments[0])} failed: {said}")
        return done.stdout or b""

    def line(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin).removesuffix(b"\n"))

    def ask(self, *arguments: str, stdin: bytes = b"") -> str | None:
        """None where git answers no."""
        done = self._call(arguments, stdin, None)
        return None if done.returncode else os.fsdecode(done.stdout.removesuffix(b"\n"))

    def records(self, command: str, *arguments: str) -> list[bytes]:
        return self.run(command, "-z", *arguments).split(b"\0")[:-1]

    def path_of(self, name: str) -> Path:
        """A file of the repository, such as `index`, wherever this work tree keeps it."""
        return self.root / self.line("rev-parse", "--git-path", name)

    def head(self) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", "HEAD^{commit}")

    def branch(self) -> str | None:
        return self.ask("symbolic-ref", "--quiet", "HEAD")

    def or_empty(self, commit: str | None) -> str:
        return commit or self.line("mktree")

    def differences(self, old: str, new: str) -> list[Entry]:
        if old == new:
            return []
        raw = self.records("diff-tree", "-r", "--no-renames", "--ignore-submodules=none", old, new)
        fields = (header[1:].split() for header in raw[::2])
        return [
            Entry(path, mode, blob, status, old_mode)
            for path, (old_mode, mode, _, blob, status) in zip(raw[1::2], fields, strict=True)
        ]

    def stage(self, entries: Iterable[Entry]) -> None:
        if lines := b"".join(b"%b %b\t%b\0" % (e.mode, e.id, e.path) for e in entries):
            self.run("update-index", "-z", "--index-info", stdin=lines)

    def update_index(self, paths: Iterable[bytes], *options: str) -> None:
        if listed := b"".join(path + b"\0" for path in paths):
            self.run("update-index", *options, "-z", "--stdin", stdin=listed)

    def commit_tree(
        self, tree: str, parent: str | None, message: str, env: Mapping[str, str]
    ) -> str:
        parents = ("-p", parent) if parent else ()
        body = message.replace("\0", "").encode(errors="replace")
        return Git(self.root, env=env).line("commit-tree", tree, *parents, stdin=body)

    def keep(self, ref: str, tree: str, parent: str | None) -> None:
        """Hold a tree under a ref, where `git gc` leaves it alone."""
        self.run("update-ref", ref, self.commit_tree(tree, parent, f"{ref}\n", RALPH_IDENTITY))

    @contextmanager
    def private_index(self, saved: SavedIndex | None = None) -> Iterator[tuple[Git, Path]]:
        with draft_folder(Path(tempfile.gettempdir())) as folder:
            index = folder / "index"
            if saved:
                index.write_bytes(saved.data)
                os.utime(index, ns=(saved.mtime_ns, saved.mtime_ns))
            yield Git(self.root, index), index

    def _call(
        self, arguments: Iterable[str | bytes], stdin: bytes, to: IO[bytes] | None
    ) -> subprocess.CompletedProcess[bytes]:
        env = inherited()  # git runs filters and hooks, which an agent may have written.
        env |= {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_OPTIONAL_LOCKS": "0", **self.env}
        settings: tuple[str, ...] = _SETTINGS
        if self.index:
            env["GIT_INDEX_FILE"] = str(self.index)
            settings += _PRIVATE_INDEX_SETTINGS
        try:
            return subprocess.run(
                ["git", *(word for setting in settings for word in ("-c", setting)), *arguments],
                cwd=self.root,
                env=env,
                input=stdin,
                stdout=to or subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C is for Ralph to act on, between steps.
            )
        except OSError as error:
            raise GitError(f"cannot run git in {self.root}: {error}") from None


def text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def find_root(folder: Path) -> Path:
    if not (root := Git(folder).ask("rev-parse", "--show-toplevel")):
        raise InputError(
            f"{folder} is not in a git work tree that git trusts, and a loop needs one to keep "
            "your work safe; run `git status` to see why, or `git init`"
        )
    return Path(root)
