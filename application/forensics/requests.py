"""Render a past request again, and hold it against what its reservation committed to."""

from hashlib import sha256

from ...domain.dispatch.events import CallReserved
from ...domain.ledger.content import Read
from ...domain.ledger.violations import Violation, refuse
from ...projections.replay.story import SentRequest
from ..dispatch.cases import Instructions, render
from .lineages import Lineages


def prompt_hash(prompt: str) -> str:
    return sha256(prompt.encode()).hexdigest()


def sent_request(read: Read, lineages: Lineages, reserved: CallReserved) -> SentRequest:
    inputs, kind = reserved.inputs, lineages.job(reserved.job).kind
    prompt = Instructions.read(read, inputs.prompt).prompt
    upstream = {job_id: lineages.job(job_id) for job_id in inputs.dependencies or ()}
    rendered = render(read, upstream, kind, inputs, prompt)
    if rendered.commitment != reserved.request:
        detail = "its inputs do not give the request that it committed to"
        refuse(Violation("request", reserved.seq, detail, reserved.job))
    return SentRequest(
        *(reserved.model, reserved.tier, reserved.max_tokens),
        *(prompt_hash(prompt), prompt, rendered.message.decode()),
    )
