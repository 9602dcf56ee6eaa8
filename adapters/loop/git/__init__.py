"""A loop's repository. Only `land` ever touches the user's index or branch."""

from .command import GitError, find_root
from .committing import build_commit, land
from .hooks import hook_problem
from .starting import begin
from .work_tree import WorkTree

__all__ = ["GitError", "WorkTree", "begin", "build_commit", "find_root", "hook_problem", "land"]
