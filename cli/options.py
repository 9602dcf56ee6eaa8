"""Options that several commands share."""

import click

from .session import Callback

_PROVIDER_OPTIONS = (
    click.option("--provider", type=click.Choice(["anthropic", "openai"]), help="For every tier."),
    click.option("--base-url", metavar="URL", help="The server, with or without /v1."),
    click.option("--api-key-env", metavar="NAME", help='The key\'s variable; "" for no key.'),
    click.option("--model", metavar="NAME", help="For every tier. [env: RALPH_T1_MODEL to T3]"),
)


def provider_options(callback: Callback) -> Callback:
    for option in reversed(_PROVIDER_OPTIONS):
        callback = option(callback)
    return callback
