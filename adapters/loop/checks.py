"""Run the hook and the check commands until their results hold for one tree."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from ...domain.loop.repository import Hook
from ...domain.loop.results import HOOK, CheckResult, CheckRun
from .git import WorkTree, hook_problem
from .processes import Runner

_ROUNDS = 4

Check = Callable[[], CheckResult]


def run_checks(
    work: WorkTree,
    runner: Runner,
    commands: Sequence[str],
    tree: str,
    *,
    timeout: float,
    repeat: bool = True,
) -> CheckRun:
    """`tree` is a snapshot that was just taken. `timeout` is for each run of a command, and with
    `repeat` a failure gets a second try.

    A check may rewrite files, as a formatter does. What ran before that says nothing about the new
    tree, so all of them run again.
    """
    rewrites: Counter[str] = Counter()
    for _ in range(_ROUNDS):
        checks: list[Check] = [partial(_run, runner, each, timeout) for each in commands]
        if hook := work.baseline.hook:
            checks.insert(0, partial(_run_hook, work, runner, hook, tree, timeout))
        results, after = _run_round(work, runner, checks, tree, repeat)
        rewritten = [change.path for change in work.changes(tree, after)]
        rewrites.update(rewritten)
        # A new file that is rewritten time after time is a report or a log, not a part of the work.
        # Twice proves nothing: a formatter and a linter's fixes may take two rounds to agree.
        restless = [path for path in rewritten if rewrites[path] == _ROUNDS - 1]
        work.leave_out(restless)
        tree = work.snapshot() if restless else after
        if not rewritten or runner.cancelled():
            break
    return CheckRun(
        tree=tree,
        results=tuple(results),
        by_products=tuple(sorted(work.by_products.paths)),
        unsettled=tuple(rewritten),
        cancelled=len(results) < len(checks) or runner.cancelled(),
    )


def _run_round(
    work: WorkTree, runner: Runner, checks: list[Check], tree: str, repeat: bool
) -> tuple[list[CheckResult], str]:
    results = [check() for check in checks if not runner.cancelled()]
    after = work.snapshot_after_checks(tree) if checks else tree
    failed = [index for index, result in enumerate(results) if _may_be_flaky(result)]
    if after != tree or not repeat or not failed:
        return results, after
    for index in failed:
        if not runner.cancelled() and checks[index]().passed:
            results[index] = results[index].model_copy(update={"exit_code": 0, "flaky": True})
    return results, work.snapshot_after_checks(tree)


def _may_be_flaky(result: CheckResult) -> bool:
    return not result.passed and not result.cannot_start


def _run(runner: Runner, command: str, timeout: float) -> CheckResult:
    return _result(runner, command, ["/bin/sh", "-c", command], timeout, {})


def _run_hook(work: WorkTree, runner: Runner, hook: Hook, tree: str, timeout: float) -> CheckResult:
    if problem := hook_problem(work.root, hook):
        return CheckResult(command=HOOK, exit_code=1, output=problem, milliseconds=0)
    with work.index_for_hook(tree) as index:
        # Through the shell, which runs a script with no `#!` line, as git does.
        command = ["/bin/sh", "-c", '"$0"', str(work.root / hook.path)]
        return _result(runner, HOOK, command, timeout, {"GIT_INDEX_FILE": str(index)})


def _result(
    runner: Runner, name: str, command: list[str], timeout: float, env: dict[str, str]
) -> CheckResult:
    ran = runner.run(command, timeout=timeout, env=env, merge_stderr=True)
    return CheckResult(
        command=name, exit_code=ran.exit_code, output=ran.stdout, milliseconds=ran.milliseconds
    )
