"""Someone who follows the manual: a small shell whose `ralph` runs in this process."""

import json
import os
import shlex
import subprocess
from pathlib import Path
from types import SimpleNamespace

from ralph.adapters.demo import DemoClient
from ralph.domain.dispatch.terms import Tier

from .campaigns import Seen, verdict
from .commands import ralph
from .manual import OPERATORS, steps_of
from .model_server import Raw
from .needs import program


class StandInModel:
    """The demo's worker behind HTTP, and a critic that passes all but the tasks in `refuses`."""

    def __init__(self):
        self.refuses = []

    def __call__(self, request):
        if request.method == "GET":
            return Raw(200, {"id": request.path.rpartition("/")[2]})
        seen = Seen(request)
        if seen.is_review:
            is_refused = any(name in seen.payload["task"] for name in self.refuses)
            return verdict("FAIL", 0.9, ["It is thin."]) if is_refused else verdict()
        if seen.kind == "dossier_section" and '"markdown"' in json.dumps(request.body):
            asked = SimpleNamespace(kind="note", tier=Tier.T2, user=request.user)
            return DemoClient().complete(asked).text
        return seen.good()


class Reader:
    def __init__(self, root, model, swaps):
        self.root, self.model = root, model
        self.swaps = swaps
        """What to type in place of a page's placeholder."""
        self.before = {}
        """For the start of a command, what the page presumes to have happened by then."""
        self.exits = {}
        """For the start of a command, its exit code if that is not 0."""

    def install(self, name, script):
        file = self.root / "bin" / name
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)

    def filled_in(self, text):
        for placeholder, value in self.swaps.items():
            text = text.replace(placeholder, value)
        return text

    def type(self, line):
        for start in [start for start in self.before if line.strip().startswith(start)]:
            self.before.pop(start)()
        for words, rest in steps_of(self.filled_in(line)):
            self._step([*map(os.path.expanduser, words)], [*map(os.path.expanduser, rest)])

    def _step(self, words, rest):
        match words:
            case ["cd", folder]:
                os.chdir(folder)
            case ["export", *assignments]:
                os.environ.update(each.split("=", 1) for each in assignments)
            case ["ralph", *arguments]:
                typed = " ".join(words)
                code = next((c for start, c in self.exits.items() if typed.startswith(start)), 0)
                printed = ralph(*arguments, expect=code).out
                if rest:
                    _shell(["cat", *rest], printed)
            case _:
                _shell([*words, *rest], "")


def _shell(words, stdin):
    if "jq" in words:
        program("jq")
    line = " ".join(word if word in OPERATORS else shlex.quote(word) for word in words)
    command = ["bash", "-o", "pipefail", "-c", line]
    done = subprocess.run(command, input=stdin, text=True, capture_output=True)
    assert done.returncode == 0, f"{line} in {Path.cwd()}: {done.stdout}{done.stderr}"
