"""What an agent, a check or git inherits of this process's environment."""

import os

from ..keyring import KEY_VARIABLE
from ..store.address import PASSWORD_VARIABLE, SCHEMES

# Set when Ralph is started from a hook or an alias, and wrong for whatever it starts.
_REPOSITORY_VARIABLES = frozenset(
    {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
    | {"GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE", "GIT_DIFF_OPTS", "GIT_LITERAL_PATHSPECS"}
    | {"GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"}
)


def inherited(*, with_pgpassword: bool = False) -> dict[str, str]:
    """Nothing that would sign for a ledger, or log in to its server."""
    withheld = {KEY_VARIABLE, *_REPOSITORY_VARIABLES}
    if not with_pgpassword:
        withheld.add(PASSWORD_VARIABLE)
    if os.environ.get("RALPH_DB", "").startswith(SCHEMES):
        withheld.add("RALPH_DB")
    return {name: value for name, value in os.environ.items() if name not in withheld}
