"""Carry out a loop's decisions, one step at a time. Each is recorded before the next is chosen."""

import time
from contextlib import suppress
from datetime import datetime

from ...adapters.loop import briefs
from ...adapters.loop.agents import Call
from ...adapters.loop.checks import run_checks
from ...adapters.loop.git import WorkTree, build_commit, land
from ...adapters.loop.processes import Runner
from ...domain.errors import RalphError, StorageError
from ...domain.loop import events as e
from ...domain.loop import recording
from ...domain.loop.contents import AgentReport, Completion
from ...domain.loop.decisions import Wait, decide, seconds_left
from ...domain.loop.repository import Commit, Uncommitted, commit_message
from ...domain.loop.results import AgentResult
from ...domain.loop.state import ROLES, Loop, Step
from ...domain.loop.terms import Role
from ..anchoring.delivery import Anchoring
from .agents import cast_of
from .briefing import prompt_for
from .journal import Journal
from .progress import Kind, OnProgress, account_of, opening, progress_of
from .reasons import why_failed, why_halted

_POLL_SECONDS = 0.25


class Driver:
    def __init__(
        self,
        journal: Journal,
        work: WorkTree,
        anchoring: Anchoring,
        on_progress: OnProgress | None,
        *,
        with_pgpassword: bool,
    ) -> None:
        self._journal, self._work, self._anchoring = journal, work, anchoring
        self._on_progress = on_progress
        self._charter = journal.charter
        self._cast = cast_of(self._charter)
        self._runner = Runner(work.root, self._charter.marker, self._must_stop, with_pgpassword)
        self._timeout = journal.loop.limits.phase_timeout_ms / 1000
        self._is_interrupted = False
        self._polled_at = time.monotonic()

    @property
    def _loop(self) -> Loop:
        return self._journal.loop

    def interrupt(self) -> None:
        self._is_interrupted = True

    def drive(self) -> None:
        """Until the loop ends or halts."""
        try:
            self._open()
            while self._loop.is_active and not self._loop.halted:
                self._take_step()
            if self._loop.must_land:
                self._land()
        except (RalphError, OSError) as fault:
            with suppress(RalphError):
                if not self._journal.refresh().halted:
                    self._halt(e.Halt.FAULT, str(fault))
            raise
        self._journal.project()

    def _open(self) -> None:
        self._journal.project()
        if not self._loop.is_active:
            return
        for kind, text in opening(self._loop, self._charter):
            self._say(kind, text)
        if problem := next(filter(None, (agent.problem() for agent in self._cast.values())), None):
            self._halt(e.Halt.AGENT, problem)

    def _take_step(self) -> None:
        match decide(self._loop, time.time(), self._journal.unrecorded_seconds):
            case e.Defeat() as cause:
                self._fail(cause)
            case Step.JUDGE:
                self._judge()
            case _ if self._anchoring.fault:
                raise self._anchoring.fault
            case Step.COMPLETE:
                self._complete()
            case _ if self._is_interrupted:
                self._halt(e.Halt.INTERRUPTED, "it was interrupted")
            case e.Halt() as cause:
                self._halt(cause, why_halted(self._journal, cause))
            case Wait(seconds):
                self._wait(seconds)
            case Step.SURVEY | Step.CHECK:
                self._check()
            case step:
                self._call(ROLES[step])

    def _check(self) -> None:
        work, charter, is_survey = self._work, self._charter, self._loop.step is Step.SURVEY
        if charter.check_names:
            self._say("step", "running the checks" + " before any agent" * is_survey)
        commands, tree = charter.assignment.checks, self._tree_now()
        run = run_checks(
            work, self._runner, commands, tree, timeout=self._timeout, repeat=not is_survey
        )
        if run.cancelled:
            return
        hidden = work.hidden()
        changes = [*work.changes(work.baseline.tree, run.tree), *hidden]
        own = [*work.changes(work.users_tree, run.tree), *hidden]
        is_refused = self._loop.has_refused(run.tree)
        standing = self._journal.objection_to(run.tree) if is_refused else None
        inspection = recording.inspect(charter, run, changes, own, standing)
        event = recording.checked(self._loop, charter, inspection)
        self._keep(run.tree, "checks")
        if is_survey and not event.cannot_start:
            briefs.adopt(work.root, charter.assignment.brief)
        passes = self._loop.passes(event) and not is_refused
        if self._journal.record(event.holding(inspection.body())) and (run.results or not passes):
            kind: Kind = "notice" if is_survey else "good" if passes else "bad"
            self._say(kind, "Before any agent: " * is_survey + inspection.summary)

    def _tree_now(self) -> str:
        loop = self._loop
        is_fresh = loop.returned is not None and loop.returned is loop.worked
        return loop.tree if is_fresh else self._work.snapshot()

    def _call(self, role: Role) -> None:
        loop, charter = self._loop, self._charter
        prompt = prompt_for(role, self._journal, self._work)
        called = e.AgentCalled(
            loop=loop.id,
            iteration=loop.next_iteration,
            role=role,
            reserved_nanousd=loop.reservation,
        )
        if not self._journal.record(called.holding(prompt.encode())):
            return
        self._say("step", f"running the {role}")
        call = Call(
            role,
            prompt,
            self._timeout,
            checks=charter.assignment.checks,
            allow_shell=charter.allow_shell,
            max_nanousd=called.reserved_nanousd,
            on_activity=lambda line: self._say("activity", line),
        )
        with self._work.by_products.noting_edits():
            result = self._cast[role].run(self._runner, call)
        self._record_return(called, result)

    def _record_return(self, called: e.AgentCalled, result: AgentResult) -> None:
        work, before = self._work, self._loop.tree
        tree = work.snapshot()
        self._keep(tree, called.role)
        changes = tuple(work.changes(before, tree))
        report = AgentReport(result=result, changes=changes, diff=work.diff(before, tree))
        returned = e.AgentReturned(
            loop=called.loop,
            iteration=called.iteration,
            role=called.role,
            outcome=result.outcome,
            tree=tree,
            milliseconds=result.milliseconds,
            nanousd=result.nanousd,
            resets_at=result.resets_at,
        )
        for kind, text in account_of(called.role, report):
            self._say(kind, text)
        self._journal.record(returned.holding(report.body()), even_if_ended=True)

    def _judge(self) -> None:
        result = self._journal.last_report().result
        event, judgement = recording.judge(self._loop, self._charter, result)
        if self._journal.record(event.holding(judgement.body())):
            kind: Kind = "good" if event.verdict == "pass" else "bad"
            self._say(kind, f"verdict: {event.verdict}. {judgement.summary}")
            for violation in judgement.violations:
                self._say("bad", f"violated: {violation}")

    def _complete(self) -> None:
        work, tree = self._work, self._loop.tree
        built: Commit | Uncommitted = Uncommitted(reason="--no-commit was given")
        if self._charter.commit:
            message = commit_message(self._charter.assignment.task, self._loop.id)
            built = build_commit(work, tree, message)
        completion = Completion(
            changes=tuple(work.changes(work.baseline.tree, tree)),
            diff=work.diff(work.baseline.tree, tree),
            uncommitted=built.reason if isinstance(built, Uncommitted) else None,
        )
        commit, parent = (built.id, built.parent) if isinstance(built, Commit) else (None, None)
        event = e.LoopCompleted(loop=self._loop.id, tree=tree, commit=commit, parent=parent)
        self._journal.record(event.holding(completion.body()))

    def _land(self) -> None:
        completed = self._loop.completed
        assert completed and completed.commit
        refusal = land(self._work, Commit(id=completed.commit, parent=completed.parent))
        landed = e.LoopLanded(loop=completed.loop, moved=refusal is None)
        reason = refusal.reason.encode() if refusal else None
        self._journal.record(landed.holding(reason), even_if_ended=True)

    def _wait(self, seconds: float) -> None:
        until = time.time() + seconds
        clock = datetime.fromtimestamp(until).astimezone()
        self._say("step", f"waiting until {clock:%a %H:%M:%S} to try again; it costs no iteration")
        while (left := until - time.time()) > 0 and not self._must_stop():
            time.sleep(min(left, _POLL_SECONDS))

    def _halt(self, cause: e.Halt, reason: str) -> None:
        halted = e.LoopHalted(loop=self._loop.id, cause=cause)
        self._journal.record(halted.holding(reason.encode(errors="replace")))

    def _fail(self, cause: e.Defeat) -> None:
        reason = why_failed(self._journal, cause)
        self._journal.record(e.LoopFailed(loop=self._loop.id, cause=cause).holding(reason.encode()))

    def _keep(self, tree: str, maker: str) -> None:
        if tree != self._loop.tree:
            self._work.keep(tree, f"{self._loop.iteration}-{maker}-{tree[:8]}")

    def _must_stop(self) -> bool:
        """`cancel` speaks through the ledger alone, so no file can stop a loop or keep it going."""
        if time.monotonic() - self._polled_at >= _POLL_SECONDS:
            with suppress(StorageError):  # A server's restart is no reason to end a paid agent.
                self._journal.refresh()
            self._polled_at = time.monotonic()
        left = seconds_left(self._loop, self._journal.unrecorded_seconds)
        is_over = not self._loop.is_active or left <= 0
        return is_over or self._is_interrupted or self._anchoring.fault is not None

    def _say(self, kind: Kind, text: str) -> None:
        if self._on_progress:
            self._on_progress(progress_of(self._loop, kind, text))
