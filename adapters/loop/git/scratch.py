"""A repository made from nothing, for the demo."""

from collections.abc import Mapping
from pathlib import Path

from ... import files
from .command import RALPH_IDENTITY, Git


def create_repository(root: Path, contents: Mapping[str, str]) -> None:
    for name, text in contents.items():
        files.make_private_folder((root / name).parent)
        files.write_atomically(root / name, text.encode())
    git = Git(root.resolve())
    git.run("init", "--template=", "--initial-branch=main")
    # The user's own hooks and signing key are for real work.
    git.run("config", "core.hooksPath", ".git/hooks")
    git.run("config", "commit.gpgSign", "false")
    git.run("add", "--force", ".")
    first = git.commit_tree(git.line("write-tree"), None, "Start\n", RALPH_IDENTITY)
    git.run("update-ref", "HEAD", first)
