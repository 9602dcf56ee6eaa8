"""Break each gate, budget and audit rule in turn, and see a test fail: `mutants.py [MODULE…]`.

The rules are found in the syntax tree. A scratch copy of the source gets a switch around each, and
the checkout is never changed. Every test runs once with no switch thrown, which tells the switches
that would have made a difference to it, and then again for each of those that no test has caught.
"""

import ast
import importlib
import os
import pkgutil
import re
import shutil
import signal
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest
from _pytest.runner import runtestprotocol
from pydantic import BaseModel

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ("cli", "application", "adapters", "projections", "domain", "prompts")
MODULES = """
    domain/dispatch/transitions/*.py domain/dispatch/policy.py domain/dispatch/budget.py
    domain/dispatch/routing.py domain/dispatch/replies.py domain/dispatch/evidence.py
    domain/loop/transitions.py domain/loop/verdict.py domain/loop/state.py
    domain/ledger/chain.py domain/ledger/decoding.py
    domain/ledger/trust.py domain/ledger/content.py
    domain/ledger/custody.py domain/ledger/succession.py application/auditing.py
    application/ledger/*audit*.py application/dispatch/result_audit.py
    application/loop/content_audit.py
""".split()  # noqa: SIM905
# The quickest and likeliest to catch one come first.
TESTS = """
    dispatch/test_transitions.py dispatch/test_decisions.py loop/test_fold_rules.py
    loop/test_verdicts.py ledger/test_audit_rules.py ledger/test_audit_of_claims.py
    loop/engine/test_loop_claims.py loop/engine/test_loop_history.py dispatch/test_replies.py
    seeding/test_own_kinds.py dispatch/test_gate.py dispatch/test_review.py
    ledger/test_forged_history.py ledger/test_tampering.py ledger/test_redaction.py
    ledger/test_anchors.py ledger/test_keys.py ledger/test_backup_and_restore.py
    ledger/test_after_a_loss.py limits/test_replies_and_quotes.py limits/test_loop_verdicts.py
""".split()  # noqa: SIM905
# These refuse nothing, but decide. Each condition is forced both ways, and each bound moved by one.
DECISIONS = re.compile(
    r"accepts|is_confident|obstacle|on_(result|review|rejection|failure)|if_exhausted"
    r"|_has_attempt_left|passes|objects|unmet|violations|unanswered|_fail_verification"
    r"|_is_passage|_occurs|_is_by"
)
PREDICATES = re.compile(r"_\w+_holds?")
REFUSAL = re.compile(
    r"raise (?!InputError)\w|yield (Violation|self\._pass_over|fault|f'|from check)"
    r"|(problem|rejection|detail) = |report\(|refuse\(|return Violation"
    r"|\S+\.violations\.append|loop\.doom = "
)
GUARD = re.compile(r"_?require_\w+")
# What no test can catch, because the code around it already ensures the same.
REDUNDANT = {
    "_occurs: `start < 0` is off by one": "the text begins with a line break, and no quote does",
    "review: `job.in_review` is True": "no other answered job has a result for a verdict to name",
    "_complete: `_require_active(loop, event)` is left out": "`_require_turn` asks again",
    "_complete: `loop.judged` is True": "only a verdict leads to `Step.COMPLETE`",
}

# A mutant that this many tests have met and let pass counts as a survivor.
TRIES = 25
TEST_SECONDS = 60
OFF_BY_ONE = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
SWITCHES = """
import os

thrown, log, noted = int(os.environ.get("MUTANT", -1)), os.environ["MUTANT_LOG"], set()

def matters(number):
    if number not in noted:
        noted.add(number)
        with open(log, "a") as file:
            print(number, file=file)
    return number == thrown

def either(number, sound, broken):
    return broken if bool(sound) != bool(broken) and matters(number) else sound

def attempt(number, sound, broken):
    try:
        return sound()
    except Exception:
        if matters(number):
            return broken()
        raise
"""


class Mutant(NamedTuple):
    module: str
    line: int
    function: str
    change: str

    @property
    def excuse(self):
        return REDUNDANT.get(f"{self.function}: {self.change}")

    def __str__(self):
        return f"{self.module}:{self.line} {self.function}: {self.change}"


class Switchboard(ast.NodeTransformer):
    """Puts a switch around each rule of one module, and adds it to `mutants`."""

    def __init__(self, module, mutants):
        self.module, self.mutants = module, mutants
        self.function, self.refuses, self.decides = "", False, False

    def visit_FunctionDef(self, node):
        outer = self.function, self.refuses, self.decides
        self.function, self.decides = node.name, DECISIONS.fullmatch(node.name)
        self.refuses = refuses(each for each in ast.walk(node) if isinstance(each, ast.stmt))
        self.generic_visit(node)
        self.function, self.refuses, self.decides = outer
        return node

    def visit_If(self, node):
        if self.decides:
            node.test = self.both_ways(node.test)
        elif refuses(node.body):
            node.test = self.force(node.test, False)
        elif self.refuses and isinstance(node.body[0], ast.Return):
            node.test = self.force(node.test, True)  # It accepts, and what follows refuses.
        return self.generic_visit(node)

    def visit_Return(self, node):
        if self.decides and isinstance(node.value, ast.BoolOp | ast.Compare):
            node.value = self.both_ways(node.value)
        elif PREDICATES.fullmatch(self.function):
            node.value = self.force(node.value, True)
        elif ast.unparse(node).startswith("return (Violation("):
            loop = node.value.generators[0]
            faults = ast.unparse(loop.iter)
            loop.iter = self.switch("either", loop.iter, "finds nothing", f"[*{faults}]", "()")
        return self.generic_visit(node)

    def visit_comprehension(self, node):
        if self.decides:
            node.ifs = [*map(self.both_ways, node.ifs)]
        return node

    def visit_Call(self, node):
        name = ast.unparse(node.func)
        if name == "_require":
            node.args[0] = self.force(node.args[0], True)
        elif GUARD.fullmatch(name):
            return self.switch("attempt", node, "is left out", lazy(node), "lambda: None")
        elif name == "job_of" and node.args[2:]:
            loose = lazy(ast.Call(node.func, node.args[:2], []))
            return self.switch("attempt", node, "takes any step", lazy(node), loose)
        return node if name == "_require" else self.generic_visit(node)

    def force(self, node, value):
        """One switch for each part of a condition that can, alone, keep it from being `value`."""
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return ast.UnaryOp(node.op, self.force(node.operand, not value))
        if isinstance(node, ast.BoolOp):
            if isinstance(node.op, ast.And) == value:
                return ast.BoolOp(node.op, [self.force(each, value) for each in node.values])
            if isinstance(node.values[-1], ast.BoolOp):
                return ast.BoolOp(node.op, [*node.values[:-1], self.force(node.values[-1], value)])
        return self.switch("either", node, f"is {value}", ast.unparse(node), value)

    def both_ways(self, node):
        if isinstance(node, ast.UnaryOp):
            return ast.UnaryOp(node.op, self.both_ways(node.operand))
        if isinstance(node, ast.BoolOp):
            return ast.BoolOp(node.op, [*map(self.both_ways, node.values)])
        changes = {"is True": True, "is False": False}
        if isinstance(node, ast.Compare) and (moved := OFF_BY_ONE.get(type(node.ops[0]))):
            bound = ast.Compare(node.left, [moved(), *node.ops[1:]], node.comparators)
            changes["is off by one"] = ast.unparse(bound)
        # Each switch goes around the ones before, which are not thrown when it is.
        switched = node
        for change, broken in changes.items():
            switched = self.switch("either", node, change, ast.unparse(switched), broken)
        return switched

    def switch(self, kind, node, change, sound, broken):
        change = f"`{ast.unparse(node)}` {change}"
        self.mutants.append(Mutant(self.module, node.lineno, self.function, change))
        call = f"_switches.{kind}({len(self.mutants) - 1}, ({sound}), ({broken}))"
        return ast.parse(call, mode="eval").body


def refuses(statements):
    return any(REFUSAL.match(ast.unparse(each)) for each in statements)


def lazy(node):
    return f"lambda: {ast.unparse(node)}"


def copy_with_switches(scratch, only):
    mutants, package = [], scratch / "ralph"
    for layer in LAYERS:
        shutil.copytree(ROOT / layer, package / layer, ignore=shutil.ignore_patterns("*.pyc"))
    for file in (file for pattern in MODULES for file in sorted(package.glob(pattern))):
        module = str(file.relative_to(package))
        if not only or any(part in module for part in only):
            tree = Switchboard(module, mutants).visit(ast.parse(file.read_text()))
            tree.body.insert(1, ast.parse("import _switches").body[0])
            file.write_text(ast.unparse(tree))
    (scratch / "_switches.py").write_text(SWITCHES)
    return mutants


class Hunt:
    """A pytest plugin. Each test runs in a fork of this process, which has imported everything."""

    def __init__(self, numbers, log):
        self.alive, self.log = set(numbers), log
        self.tries, self.broken_tests = Counter(), []

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            raise session.Interrupted("the tests cannot be collected")
        warm_up()
        for item in session.items:
            if not self.alive:
                break
            self.log.write_text("")
            if not passes(item, -1):
                self.broken_tests.append(item.nodeid)
                continue
            for number in self.alive & {*map(int, self.log.read_text().split())}:
                self.tries[number] += 1
                if self.tries[number] <= TRIES and not passes(item, number):
                    self.alive.remove(number)
        return True


def warm_up():
    for layer in ("domain", "application", "cli"):
        package = importlib.import_module(f"ralph.{layer}")
        assert ROOT not in Path(package.__file__).parents, "the scratch copy is not in use"
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            for value in [*vars(importlib.import_module(module.name)).values()]:
                if type(value) is type(BaseModel) and value is not BaseModel:
                    value.model_rebuild()


def passes(item, number):
    if not (child := os.fork()):
        try:
            os.setpgid(0, 0)
            signal.alarm(TEST_SECONDS)
            os.environ["MUTANT"] = str(number)
            importlib.import_module("_switches").thrown = number
            item.config.option.tbstyle = "no"
            os._exit(any(report.failed for report in runtestprotocol(item, log=False)))
        finally:
            os._exit(1)
    _, status = os.waitpid(child, 0)
    with suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    return status == 0


def hunt(scratch, only):
    mutants = copy_with_switches(scratch, only)
    hunted = [number for number, mutant in enumerate(mutants) if not mutant.excuse]
    plugin = Hunt(hunted, scratch / "log")
    os.environ.update(PYTHONPATH=str(scratch), TMPDIR=str(scratch), MUTANT_LOG=str(plugin.log))
    sys.path.insert(0, str(scratch))
    files = [str(ROOT / "tests" / name) for name in TESTS]
    options = ["-qq", "-m", "not interop", "-p", "no:cacheprovider", f"--basetemp={scratch}/tmp"]
    if pytest.main([*options, *files], [plugin]):
        return False
    for mutant in mutants:
        if mutant.excuse:
            print(f"redundant  {mutant}: {mutant.excuse}")
    for number in sorted(plugin.alive):
        print(f"SURVIVED   {mutants[number]} (tried on {min(plugin.tries[number], TRIES)} tests)")
    for test in plugin.broken_tests:
        print(f"FAILS with no rule broken: {test}")
    print(f"{len(hunted) - len(plugin.alive)} of {len(hunted)} mutants were caught")
    return bool(hunted) and not plugin.alive and not plugin.broken_tests


if __name__ == "__main__":
    in_memory = "/dev/shm" if Path("/dev/shm").is_dir() else None
    with tempfile.TemporaryDirectory(prefix="ralph-mutants-", dir=in_memory) as folder:
        sys.exit(not hunt(Path(folder), sys.argv[1:]))
