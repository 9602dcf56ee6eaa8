"""`allow` and `completion`: what a user does once on a machine."""

import click

from ..output import write_lines
from ..session import Session, example, with_session


@click.command(epilog=example("ralph allow https://openrouter.ai/api --api-key-env OPENROUTER_KEY"))
@click.argument("url")
@click.option("--api-key-env", metavar="NAME", help="The key that it may be sent. [default: none]")
@with_session
def allow(session: Session, url: str, api_key_env: str | None) -> None:
    """Let a ralph.toml send work, and a key, to a server.

    A ralph.toml that Ralph finds by itself may be a stranger's, so it cannot choose that alone.
    This is remembered in your home folder, for every project.
    """
    from ...application.dispatch import destinations

    session.show(destinations.allow(session.ledger, url, api_key_env), "doctor.allowed")


@click.command(
    epilog=example(
        "ralph completion bash >> ~/.bashrc",
        "ralph completion zsh >> ~/.zshrc    # below compinit",
        "ralph completion fish > ~/.config/fish/completions/ralph.fish",
    )
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that makes Tab complete in your shell.

    It holds no list of commands, so it stays right after an upgrade.
    """
    from click.shell_completion import BashComplete, FishComplete, ZshComplete

    writer = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}[shell]
    root = click.get_current_context().find_root().command
    write_lines([writer(root, {}, "ralph", "_RALPH_COMPLETE").source().encode()])
