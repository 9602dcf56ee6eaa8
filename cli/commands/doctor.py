"""`doctor`."""

from typing import Any

import click

from ...domain.errors import InputError
from ..exits import Exit
from ..options import provider_options
from ..session import Session, example, with_session


@click.command(epilog=example("ralph doctor", "ralph doctor --provider anthropic"))
@provider_options
@with_session
def doctor(session: Session, **options: Any) -> Exit:
    """Check config, key, ledger, endpoints and agents, at no cost.

    It changes nothing, and contacts only the endpoints that you name here or in ralph.toml.
    """
    from ...application import doctor as checks
    from ...application.findings import Diagnosis

    try:
        ledger = session.ledger
    except InputError as error:  # Finding the ledger means reading ralph.toml.
        found = Diagnosis.of([checks.bad_config(error)])
    else:
        found = checks.doctor(ledger, **options)
    session.show(found, "doctor.diagnosis")
    return Exit.DONE if found.healthy else Exit.CHECK_FAILED
