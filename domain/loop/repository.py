"""A loop's repository: how it was at the start, and the commit that ends the work."""

from ..records import Record

_SUBJECT_CHARS = 72


class Hook(Record):
    path: str
    sha256: str | None
    """None for a hook in the work tree, where an edit shows in the diff like any other."""


class Baseline(Record):
    """The repository before any agent ran."""

    refs: str
    """The prefix of this loop's refs, as in `refs/ralph/<id>`."""
    head: str | None
    """None before the first commit."""
    branch: str | None
    """A full ref name, or None on a detached HEAD."""
    tree: str
    """Every watched file as it was on disk, untracked ones included."""
    staged: str
    """The tree of the user's index."""
    unwatched: tuple[str, ...]
    """Ignored paths and nested repositories. They stay out even if `.gitignore` changes."""
    absent: tuple[str, ...]
    """Files that a sparse checkout leaves off the disk."""
    ignore_rules: tuple[str, ...]
    hook: Hook | None

    @property
    def restore_command(self) -> str:
        """Brings back the user's staged, unstaged and untracked work."""
        return (
            f"git read-tree --reset {self.refs}/staged && "
            f"git restore --source={self.refs}/start --worktree :/"
        )


class Commit(Record):
    """Built, and not yet on the branch."""

    id: str
    parent: str | None
    """Where the branch must still be. It equals `id` if the agent committed the work itself."""


class Uncommitted(Record):
    reason: str


def commit_message(task: str, loop_id: str) -> str:
    first_line = task.splitlines()[0]
    is_short = len(first_line) <= _SUBJECT_CHARS
    subject = first_line if is_short else f"{first_line[: _SUBJECT_CHARS - 1].rstrip()}…"
    body = [] if subject == task else [task]
    return "\n\n".join([subject, *body, f"Ralph-Loop: {loop_id}"])
