"""What can be told about a shell command without running it."""

import re
import subprocess
from pathlib import Path

# A program that must run for the command to succeed, after any variables but PATH.
_FIRST_PROGRAM = re.compile(r"\s*(?:(?!PATH=)\w+=[\w./:,+-]* +)*([\w./][\w./+-]*)(?: [^;|\n]*)?")
_IS_RUNNABLE = 'case $0 in */*) [ -f "$0" ] && [ -x "$0" ];; *) command -v "$0";; esac'


def command_problem(root: Path, command: str, *, may_be_built: bool = False) -> str | None:
    """With `may_be_built`, a program that is named by its path need not be there yet."""
    if (parsed := _shell(root, "-n", "-c", command)).returncode:
        return f"the shell cannot read it: {' '.join(parsed.stderr.split())}"
    found = _FIRST_PROGRAM.fullmatch(command)
    if not found or (may_be_built and "/" in found[1]):
        return None
    if _shell(root, "-c", _IS_RUNNABLE, found[1]).returncode:
        cure = "make it executable" if "/" in found[1] else "put it on PATH"
        return f"the shell finds no program {found[1]} from {root}; correct its name, or {cure}"
    return None


def _shell(root: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["/bin/sh", *arguments], cwd=root, capture_output=True, errors="replace")
