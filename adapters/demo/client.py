"""Answer a request with the extractive worker or the rule-based critic."""

from ...domain import jsontext
from ...domain.dispatch.calls import CallFailed, Reply, Request
from ...domain.dispatch.terms import Failure, Tier
from . import critic, scout, worker

WORKER_MODEL = "demo-extractive-worker"
CRITIC_MODEL = "demo-rule-based-critic"

_WORKERS = {
    "scout": scout.shortlist,
    "dossier_section": worker.section,
    "dossier_assemble": worker.dossier,
    "note": worker.note,
}


class DemoClient:
    """The same request always gets the same reply. No tokens are used, so none are reported."""

    def complete(self, request: Request) -> Reply:
        if request.kind not in _WORKERS:
            raise CallFailed(
                Failure.REQUEST_REFUSED,
                f"the demo cannot do {request.kind!r} jobs, only {', '.join(_WORKERS)}; "
                "use `ralph run` with a real model",
                unbilled=True,
            )
        message = jsontext.parse(request.user)
        if request.tier is Tier.T3:
            answer, model = critic.review(message).model_dump(), CRITIC_MODEL
        else:
            result, confidence = _WORKERS[request.kind](message, request.tier)
            answer, model = {"RESULT": result, "CONFIDENCE": round(confidence, 2)}, WORKER_MODEL
        return Reply(jsontext.canonical(answer).decode(), model=model)
