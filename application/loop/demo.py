"""A whole loop with no key and no network, in a scratch repository."""

import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from ...adapters import files
from ...adapters.loop import demo_agent
from ...adapters.loop.git.scratch import create_repository
from ..auditing import Audit, audit
from ..config import Config
from ..ledger.handle import Ledger
from ..ledger.inspection import public_key
from .progress import LoopProgress
from .running import LoopSummary, run_loop

_BRIEF = ".oh-my-pi/specs/deep-interview-slug.md"
_FILES = {
    "slug.py": "def slug(title):\n    return title\n",
    "test_slug.py": (
        "from slug import slug\n\n"
        'assert slug("Hello World") == "hello-world", "words are not joined"\n'
        'assert slug("Hello, World!") == "hello-world", "punctuation is still there"\n'
    ),
    _BRIEF: (
        "# Slugs\n\n## Acceptance criteria\n\n- Words are in lower case, joined by hyphens\n"
        "- Punctuation is dropped\n\n## Non-goals\n\n- Adding a dependency\n"
    ),
}


@dataclass(frozen=True)
class LoopDemo:
    agent: str
    repository: Path
    ledger: Path
    key_file: Path
    steps: list[LoopProgress]
    loop: LoopSummary
    audit: Audit


def run_loop_demo(folder: Path) -> LoopDemo:
    """`folder` is new or empty."""
    repository, key_file = folder / "repository", folder / "ledger.vkey"
    create_repository(repository, _FILES)
    steps: list[LoopProgress] = []
    with Ledger(folder / "ledger.db", home=folder / "keys") as ledger:
        ledger.config = Config()  # The user's own settings are for real loops.
        summary = run_loop(
            ledger,
            "Make slug() turn a title into a URL slug",
            agent_cmd=shlex.join([sys.executable, "-I", demo_agent.__file__]),
            checks=[shlex.join([_python(), "test_slug.py"])],
            protect=["test_slug.py"],
            spec=repository / _BRIEF,
            folder=repository,
            on_progress=steps.append,
        )
        files.write_atomically(key_file, f"{public_key(ledger).vkey}\n".encode())
        agent = "a scripted agent, not a model"
        return LoopDemo(
            agent, repository, folder / "ledger.db", key_file, steps, summary, audit(ledger)
        )


def _python() -> str:
    return "python3" if shutil.which("python3") else sys.executable
