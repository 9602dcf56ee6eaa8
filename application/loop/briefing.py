"""Gather what each agent is told. It all comes from the ledger, so a resumed loop says the same."""

from ...adapters.loop.git import WorkTree
from ...domain.loop import prompting
from ...domain.loop.contents import AgentReport, Inspection, Judgement
from ...domain.loop.events import LoopJudged
from ...domain.loop.prompting import Evidence, Failure
from ...domain.loop.terms import Outcome, Role
from .journal import Journal


def prompt_for(role: Role, journal: Journal, work: WorkTree) -> str:
    loop, charter = journal.loop, journal.charter
    instructions, assignment = charter.instructions[role], charter.assignment
    if role is not Role.VERIFIER:
        failure = _failure(journal, work)
        return prompting.work_prompt(instructions, assignment, loop.next_iteration, failure)
    refused = Judgement.read(journal.body(loop.judged)).summary if loop.judged else None
    return prompting.verifier_prompt(instructions, assignment, _evidence(journal, work), refused)


def _evidence(journal: Journal, work: WorkTree) -> Evidence:
    assert journal.loop.checked
    inspection = Inspection.read(journal.body(journal.loop.checked))
    start, tree, tests = work.baseline.tree, inspection.checks.tree, inspection.changed_tests
    objection = journal.objection_to(tree)
    return Evidence(
        checks=inspection.checks,
        changes=tuple(dict.fromkeys([*work.changes(start, tree), *tests])),
        diff=work.diff(start, tree),
        test_diff=work.diff(start, tree, tests) if tests else None,
        objection=objection.verdict if objection else None,
        is_unchanged=any(each.tree == tree for each in journal.loop.objections),
    )


def _failure(journal: Journal, work: WorkTree) -> Failure | None:
    loop = journal.loop
    last = loop.last_finding
    assert last
    notes = _notes(journal)
    if isinstance(last, LoopJudged):
        return Failure(verdict=Judgement.read(journal.body(last)).verdict, notes=notes)
    inspection = Inspection.read(journal.body(last))
    if inspection.standing:
        notes += ("The verdict below stands until the files change.",)
        return Failure(verdict=inspection.standing.verdict, notes=notes)
    if loop.passes(last):
        return None
    if inspection.protected:
        notes += (f"The files as they should be are in the git tree {work.users_tree}.",)
    return Failure(checks=inspection.checks, protected=inspection.protected, notes=notes)


def _notes(journal: Journal) -> tuple[str, ...]:
    worked = journal.loop.worked
    if worked is None:
        return ("This is how the checks stood before any work.",)
    report = AgentReport.read(journal.body(worked))
    notes = [f"The {worked.role} was not allowed to: {each}" for each in report.result.denials]
    if worked.outcome is not Outcome.FINISHED:
        notes.append(f"The {worked.role} did not finish: {report.result.detail}")
    if not report.changes:
        notes.append(f"The {worked.role} changed no file.")
    return tuple(notes)
