"""`loop` and `cancel`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..exits import Exit
from ..output import give_up_on, tell
from ..session import Session, example, writes

if TYPE_CHECKING:
    from ...application.loop.progress import LoopProgress
    from ...application.loop.running import LoopSummary

_CLIS = click.Choice(["claude", "codex"])
_ENDINGS = {"complete": Exit.DONE, "failed": Exit.CHECK_FAILED, "cancelled": Exit.INTERRUPTED}


@click.command(
    epilog=example(
        'ralph loop "Fix the failing tests" --agent claude --check "pytest -q" --max-usd 5',
        "ralph loop --resume",
    )
)
@click.argument("task", required=False)
@click.option("--agent", type=_CLIS, help="The coding agent.")
@click.option("--agent-cmd", metavar="COMMAND", help="Or any command; the prompt is on stdin.")
@click.option("--model", metavar="NAME", help="For --agent. [default: the agent's own]")
@click.option("--verifier", type=_CLIS, help="[default: the agent, with a fresh context]")
@click.option("--verifier-cmd", metavar="COMMAND", help="Or any command that prints a verdict.")
@click.option("--verifier-model", metavar="NAME", help="For the verifier alone.")
@click.option("--check", "checks", multiple=True, metavar="COMMAND", help="Must pass. Repeatable.")
@click.option("--protect", multiple=True, metavar="PATH", help="Must not change. Repeatable.")
@click.option("--plan", type=Path, metavar="FILE", help="The plan. Its slug finds the next two.")
@click.option("--spec", type=Path, metavar="FILE", help="Acceptance criteria, in Markdown.")
@click.option("--brief-state", type=Path, metavar="FILE", help="The same, in JSON.")
@click.option("--allow-shell", is_flag=True, help="Let the agent run more than the checks.")
@click.option("--no-commit", is_flag=True, help="Leave the finished work uncommitted.")
@click.option("--max-iterations", type=int, metavar="N", help="[default: 50]")
@click.option("--max-wall-seconds", type=float, metavar="S", help="[default: 28800]")
@click.option("--timeout", type=float, metavar="S", help="For an agent or a check. [default: 1800]")
@click.option("--max-usd", metavar="DOLLARS", help="It can be overshot by one phase.")
@click.option("--phase-usd", metavar="DOLLARS", help="Reserved for a phase. [default: a third]")
@click.option("--out", type=Path, metavar="DIR", help="For a backup, checkpoint, patch and report.")
@click.option("--resume", is_flag=True, help="Go on after Ctrl-C, a halt or a crash.")
@writes
def loop(session: Session, resume: bool, out: Path | None, no_commit: bool, **options: Any) -> Exit:
    """Drive a coding agent until the checks and a verifier pass.

    The agent's own word counts for nothing. It works in this git work tree, and on a pass Ralph
    commits its changes and none of yours. Ctrl-C halts the loop, and --resume goes on.

    An --agent-cmd gets RALPH_ROLE: implementer, fixer or verifier. As the verifier it must edit
    nothing, and end its output with the JSON that the prompt asks for.
    """
    from ...application.loop.running import resume_loop, run_loop
    from ..loop_progress import watching

    is_given = (value not in (None, ()) and value is not False for value in options.values())
    if resume and (no_commit or any(is_given)):
        raise click.UsageError("--resume takes only --out: the task and options are frozen")
    with watching() as show, ExitStack() as creation:
        creation.enter_context(session.announcing_creation())

        def on_progress(progress: LoopProgress) -> None:
            creation.close()
            show(progress)

        if resume:
            summary = resume_loop(session.ledger, out=out, on_progress=on_progress)
        else:
            options |= {"task": options["task"] or "", "commit": not no_commit}
            summary = run_loop(session.ledger, out=out, on_progress=on_progress, **options)
    try:
        session.show(summary, "loop.summary")
    except OSError:
        if summary["cause"] != "interrupted":
            raise
        give_up_on(sys.stdout)  # What interrupted it was the closing of its terminal.
    return _exit(summary)


def _exit(summary: LoopSummary) -> Exit:
    if not summary["active"]:
        return _ENDINGS[summary["current_phase"]]
    if summary["cause"] == "interrupted":
        return Exit.INTERRUPTED
    tell(
        f"error: {summary['reason']}\nFix the cause, then run `ralph loop --resume`. "
        "To change a command or an option, run `ralph cancel` and start again."
    )
    return Exit.HALTED


@click.command(epilog=example("ralph cancel"))
@click.argument("loop_id", metavar="[LOOP]", required=False)
@writes
def cancel(session: Session, loop_id: str | None) -> None:
    """End this work tree's loop for good, and all that it started.

    The files stay as they are. LOOP, the start of an id, names the loop of another work tree.
    """
    from ...application.loop.cancelling import cancel_loop

    session.show(cancel_loop(session.ledger, loop_id), "loop.status")
