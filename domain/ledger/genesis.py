"""Event 0, read without the event classes so that the quick commands stay quick."""

import orjson

from ..errors import InputError
from .note import FormatError, VerifierKey

FORMAT = 1


def first_key(event_zero: object) -> VerifierKey | None:
    """The key that event 0 names, or None if it is damaged. A newer format is refused."""
    try:
        fields = orjson.loads(event_zero) if isinstance(event_zero, bytes) else {}
        if fields["format"] > FORMAT:
            raise InputError(
                f"this ledger is in format {fields['format']}, and this version of Ralph reads "
                f"format {FORMAT}; upgrade Ralph to open it"
            )
        key = VerifierKey.parse(fields["key"])
        return key if key.name == fields["origin"] else None
    except ValueError, TypeError, KeyError, AttributeError, FormatError:
        return None
