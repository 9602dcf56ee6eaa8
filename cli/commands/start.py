"""`demo` and `init`."""

from pathlib import Path

import click

from ..exits import Exit
from ..output import tell
from ..session import Session, example, with_session, writes


@click.command(
    epilog=example("ralph demo", "ralph demo --loop", "ralph demo jobs.json --out trial")
)
@click.argument("manifest", required=False, type=Path)
@click.option("--out", type=Path, metavar="DIR", help="A new folder. [default: ./ralph-demo]")
@click.option("--loop", is_flag=True, help="Run a completion loop, with a scripted agent.")
@with_session
def demo(session: Session, manifest: Path | None, out: Path | None, loop: bool) -> Exit:
    """Run a whole campaign with no key and no network.

    The worker and the critic are simple rules, not models. The ledger and the audit are real.
    """
    from ...application.demo import run_demo, unused_folder

    if loop:
        if manifest:
            raise click.UsageError("--loop takes no manifest")
        return _loop_demo(session, unused_folder(out))
    shown = run_demo(manifest, out)
    session.show(shown, "demo.story")
    return Exit.DONE if shown.audit.clean else Exit.CHECK_FAILED


def _loop_demo(session: Session, folder: Path) -> Exit:
    from ...application.loop.demo import run_loop_demo

    shown = run_loop_demo(folder)
    session.show(shown, "loop_demo.story")
    went_well = shown.audit.clean and shown.loop["current_phase"] == "complete"
    return Exit.DONE if went_well else Exit.CHECK_FAILED


@click.command(epilog=example("ralph init --origin example.org/research"))
@click.option("--origin", metavar="NAME", help="The ledger's name in signatures. [default: random]")
@writes
def init(session: Session, origin: str | None) -> None:
    """Create a ledger, its key and a commented ralph.toml."""
    from ...application.config import write_template
    from ...application.dispatch import controls
    from ...application.overview import status

    with session.announcing_creation():
        controls.init(session.ledger, origin)
    if session.ledger.config_file is None:
        tell(f"Wrote {write_template()}")
    session.show(status(session.ledger), "status.overview")
