"""Patches that no diff driver, attribute or setting can shape."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from ...files import draft_folder
from ..output import Excerpt
from .command import Git

DIFF_BYTES = 400_000
_FILE_BYTES = 40_000
_NO_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "XDG_CONFIG_HOME": os.devnull,
    "GIT_LITERAL_PATHSPECS": "1",
}


def readable_diff(git: Git, old: str, new: str, paths: Sequence[bytes] = ()) -> str:
    """Masked and bounded, file by file, so that a lock file does not crowd out the rest."""
    whole, section = Excerpt(DIFF_BYTES), Excerpt(_FILE_BYTES)
    with _patch(git, old, new, "--", *paths) as patch:
        for line in iter(partial(patch.readline, 1 << 20), b""):
            if line.startswith(b"diff --git "):
                whole.add(section.text().encode())
                section = Excerpt(_FILE_BYTES)
            section.add(line)
    whole.add(section.text().encode())
    return whole.text()


def exact_patch(git: Git, old: str, new: str) -> bytes:
    with _patch(git, old, new, "--binary") as patch:
        return patch.read()


@contextmanager
def _patch(git: Git, old: str, new: str, *arguments: str | bytes) -> Iterator[IO[bytes]]:
    """Made in an empty repository that borrows the objects, and so has none of the settings."""
    objects = git.path_of("objects")
    with draft_folder(Path(tempfile.gettempdir())) as folder, tempfile.TemporaryFile() as out:
        object_format = "sha1" if len(old) == 40 else "sha256"
        Git(folder).run("init", "--bare", "--template=", f"--object-format={object_format}")
        env = _NO_SETTINGS | {"GIT_DIR": str(folder), "GIT_OBJECT_DIRECTORY": str(objects)}
        Git(folder, env=env).run("diff-tree", "-r", "--patch", old, new, *arguments, to=out)
        out.seek(0)
        yield out
