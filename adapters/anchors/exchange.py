"""One POST to an anchor: to the named host only, within a deadline and a size limit."""

import os
import time
from dataclasses import dataclass

from ...domain.errors import RalphError
from ...domain.ledger.receipts import MAX_RECEIPT_BYTES

TIMEOUT_SECONDS = 10.0


class AnchorFailed(RalphError):
    """The anchor gave no receipt. That says nothing against the ledger."""


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes


def post(url: str, body: bytes, media_type: str) -> Answer:
    import httpx

    from ..network import proxy_for

    headers = {"content-type": media_type, "accept-encoding": "identity", "user-agent": "ralph"}
    deadline, received = time.monotonic() + TIMEOUT_SECONDS, b""
    try:
        with httpx.stream(
            "POST",
            url,
            content=body,
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            proxy=proxy_for(url, os.environ),
            trust_env=False,
        ) as response:
            for chunk in response.iter_raw():
                received += chunk
                if len(received) > MAX_RECEIPT_BYTES:
                    raise AnchorFailed(f"its answer is over {MAX_RECEIPT_BYTES:,} bytes")
                if time.monotonic() > deadline:
                    raise AnchorFailed(f"it gave no whole answer in {TIMEOUT_SECONDS:g} s")
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise AnchorFailed(f"it cannot be reached ({error or type(error).__name__})") from None
    return Answer(response.status_code, received)
