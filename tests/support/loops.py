"""Loops with shell scripts for agents, in real repositories."""

import json
import multiprocessing
import os
import shlex

import psutil

from support.commands import ralph, start, wait_until
from support.forking import beside_xdists_thread

PLAN = ".oh-my-pi/plans/plan-calc.md"
BRIEF_STATE = ".oh-my-pi/state/deep-interview-calc.json"
BRIEF = {
    PLAN: "# Plan\n\nCorrect the sign.\n",
    ".oh-my-pi/specs/deep-interview-calc.md": "# Calc\n",
    BRIEF_STATE: json.dumps(
        {"acceptance_criteria": ["add() adds"], "out_of_scope": ["A subtract()"], "other": 1}
    ),
}
CHECK = "grep -n 'a + b' calc.py"
FIX = "printf 'def add(a, b):\\n    return a + b\\n' > calc.py"
ONLY_THE_FIXER_FIXES = f'if [ "$RALPH_ROLE" = fixer ]; then {FIX}; fi'


def verdict(word="pass", criterion="pass", **boundaries):
    """A criterion or a boundary of None goes unanswered."""
    answers = {"NG_1": "NO", "TESTS_1": "NO"} | boundaries
    return {
        "verdict": word,
        "summary": f"the verifier's {word}",
        "criteria": [{"id": "AC-1", "status": criterion, "evidence": "calc.py:2"}]
        * bool(criterion),
        "boundaries": [
            {"id": name.replace("_", "-"), "violated": answer, "evidence": "the diff"}
            for name, answer in answers.items()
            if answer
        ],
    }


def says(document):
    return f"printf '%s\\n' {shlex.quote(json.dumps(document))}"


PASSES = says(verdict())


def arguments(agent=FIX, verifier=PASSES, *more, check=CHECK):
    agents = ["--agent-cmd", agent, "--verifier-cmd", verifier]
    return ["loop", "Fix add()", *agents, "--check", check, "--plan", PLAN, *more]


def loop(*given, expect=0, **named):
    """Run one in this process, and require a clean audit after it."""
    ran = ralph(*arguments(*given, **named), expect=expect)
    assert ralph("audit").json["clean"]
    return ran


def start_loop(*given, **named):
    return start(*arguments(*given, **named))


class Forked:
    """A command in a process of its own, to be signalled, which has no imports to pay for."""

    def __init__(self, *given, cwd="."):
        context = multiprocessing.get_context("fork")
        self._answer, answer = context.Pipe(duplex=False)

        def run():
            os.chdir(cwd)
            answer.send(ralph(*given, expect=None))

        self._process = context.Process(target=run, daemon=True)
        with beside_xdists_thread():
            self._process.start()
        answer.close()

    def send_signal(self, number):
        os.kill(self._process.pid, number)

    def kill(self):
        self._process.kill()
        self._process.join()

    def finish(self):
        ran = self._answer.recv()
        self._process.join()
        return ran


def events(type=None):
    found = ralph("events", "--raw").lines
    return [each for each in found if type in (None, each["type"])]


def roles():
    return [each["role"] for each in events("loop.agent_called")]


def state(repo):
    return json.loads(repo.read(".oh-my-pi/ralph/state.json"))


def progress(repo):
    return json.loads(repo.read(".oh-my-pi/ralph/progress.json"))["entries"]


class Hang:
    """A script that hangs the first time it is run, with a child in a session of its own."""

    def __init__(self, folder):
        self._file = file = folder / "pids"
        detached = "python3 -IS -c 'import os, time; os.setsid(); time.sleep(120)'"
        self.script = (
            f"if [ ! -e {file} ]; then {detached} & "
            f"echo $$ $! > {file}.new; mv {file}.new {file}; sleep 120; fi"
        )

    def wait(self):
        wait_until(self._file.exists)

    def survivors(self):
        return [pid for pid in map(int, self._file.read_text().split()) if _is_alive(pid)]


def _is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def claude_result(usd, **fields):
    """What Claude Code prints last, for a stand-in that must report a cost."""
    result = {"type": "result", "is_error": False, "num_turns": 1, "total_cost_usd": usd}
    return says(result | fields)
