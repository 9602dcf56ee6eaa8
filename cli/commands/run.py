"""`run`, and the levers on it: `stop`, `resume` and `budget`."""

from typing import Any

import click

from ...domain.dispatch.terms import Ending, Tier
from ..exits import Exit
from ..options import provider_options
from ..output import tell
from ..session import Session, example, writes


@click.command(
    epilog=example(
        "ralph run --provider anthropic --max-usd 5",
        "ralph run --provider openai --base-url http://127.0.0.1:8080 --model qwen3",
    )
)
@provider_options
@click.option(
    "--tier",
    "tiers",
    type=click.Choice([tier.name for tier in Tier], case_sensitive=False),
    multiple=True,
    help="Serve only this tier. Repeatable. [default: all]",
)
@click.option("--concurrency", type=int, metavar="N", help="Calls at a time. [default: 4]")
@click.option("--max-calls", type=int, metavar="N", help="For this run. [default: 500]")
@click.option("--max-input-chars", type=int, metavar="N", help="For this run. [default: 5000000]")
@click.option("--max-usd", metavar="DOLLARS", help="For this run. It lifts those two defaults.")
@click.option("--max-wall-seconds", type=float, metavar="S", help="[default: 14400]")
@click.option("--timeout", type=float, metavar="S", help="For one whole call. [default: 180]")
@click.option("--patience", type=float, metavar="S", help="With an outage. [default: 600]")
@click.option("--follow", is_flag=True, help="Wait for new jobs when the queue is empty.")
@click.option("--verbose", is_flag=True, help="A line on stderr for every call.")
@writes
def run(session: Session, verbose: bool, **options: Any) -> Exit:
    """Drain the queue through the model tiers and the critic.

    Ctrl-C claims nothing new and records the calls in flight. A second Ctrl-C abandons them.
    """
    from ...application.dispatch import running
    from ..progress import watching

    with watching(verbose) as on_progress:
        summary = running.run(session.ledger, on_progress=on_progress, **options)
    session.show(summary, "run.summary")
    if summary.ending is Ending.HALTED:
        tell(f"error: {summary.stop_reason}\nFix the cause and run again.")
        return Exit.HALTED
    if summary.ending is Ending.INTERRUPTED:
        return Exit.INTERRUPTED
    return Exit.WORK_LEFT if summary.work_left else Exit.DONE


@click.command(epilog=example("ralph stop"))
@writes
def stop(session: Session) -> None:
    """Ask every run to finish its calls and end, until `resume`."""
    from ...application.dispatch import controls

    session.show({"stop_file": controls.stop(session.ledger), "stopped": True}, "run.stopped")


@click.command(epilog=example("ralph resume && ralph run --provider anthropic"))
@writes
def resume(session: Session) -> None:
    """Withdraw a stop request. This starts no work."""
    from ...application.dispatch import controls

    session.show({"stop_file": controls.resume(session.ledger), "stopped": False}, "run.stopped")


@click.command(epilog=example("ralph budget --max-usd 40"))
@click.option("--max-calls", type=int, metavar="N", help="[at first: 5000]")
@click.option("--max-input-chars", type=int, metavar="N", help="[at first: 50000000]")
@click.option("--max-usd", metavar="DOLLARS", help="It lifts whichever of those you never set.")
@writes
def budget(session: Session, **caps: Any) -> None:
    """Show or set the caps on all runs together.

    What has been used is never reset.
    """
    if all(cap is None for cap in caps.values()):
        from ...application.overview import status

        shown = status(session.ledger)["campaign_budget"]
    else:
        from ...application.dispatch import controls

        shown = controls.set_budget(session.ledger, **caps)
    session.show(shown, "status.budget")
