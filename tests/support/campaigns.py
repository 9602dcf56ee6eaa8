"""Jobs, and the replies of a well-behaved model to them."""

import json

from ralph.application import Reply, Usage


def source(name):
    return {
        "source_id": name,
        "url": f"https://example.invalid/{name.replace(' ', '-')}",
        "excerpt": f"The firm {name} was founded in 1999 and employs 40 people in Oslo.",
    }


def job(ref, kind, depends_on=(), **payload):
    payload = {"task": f"Describe {ref}", "evidence": [source(ref)], **payload}
    return {"ref": ref, "kind": kind, "payload": payload, "depends_on": [*depends_on]}


def section(ref, depends_on=(), **payload):
    """Ungated, and starts at T1."""
    return job(ref, "dossier_section", depends_on, **payload)


def assembly(ref, depends_on=(), **payload):
    """Gated, and starts at T2."""
    return job(ref, "dossier_assemble", depends_on, **payload)


def claim(evidence, **changes):
    return {
        "statement": "It was founded in 1999.",
        "source_url": evidence["url"],
        "quote": evidence["excerpt"].removesuffix(" in Oslo."),
        "confidence": "HIGH",
        "source_type": "company",
        **changes,
    }


def result(kind, message, confidence=0.9, **claim_changes):
    claims = [claim(message["evidence"][0], **claim_changes)]
    if kind == "dossier_section":
        body = {"section": "WHO", "claims": claims, "not_disclosed": []}
    else:
        body = {"markdown": "Founded in 1999.", "claims": claims, "viability_score": 60}
    return json.dumps({"RESULT": body, "CONFIDENCE": confidence})


def verdict(word="PASS", risk=0.1, critical=(), minor=()):
    issues = {"CRITICAL_ISSUES": [*critical], "MINOR_ISSUES": [*minor]}
    return json.dumps({"VERDICT": word, "RISK_SCORE": risk, **issues})


class Seen:
    """A request, whether it came over HTTP or straight from the dispatcher."""

    def __init__(self, request):
        self.request = request
        self.message = json.loads(request.user)
        self.is_review = "work_product" in self.message
        self.payload = self.message["payload"] if self.is_review else self.message
        self.ref = self.payload["task"].removeprefix("Describe ")
        self.brief = self.message.get("retry_brief", {})
        self.kind = "dossier_assemble" if "viability_score" in request.system else "dossier_section"

    def good(self, **changes):
        return verdict() if self.is_review else result(self.kind, self.message, **changes)


def answering(script=None):
    """For `ModelServer`. `script(seen)` gives the answer, or None to leave it a good one."""

    def respond(request):
        seen = Seen(request)
        answer = script(seen) if script else None
        return seen.good() if answer is None else answer

    return respond


class Scripted:
    """An in-process client. `script(seen)` gives text, a Reply, an exception to raise, or None."""

    def __init__(self, script=None):
        self.requests = []
        self._respond = answering(script)

    @property
    def seen(self):
        return [Seen(request) for request in self.requests]

    def complete(self, request):
        self.requests.append(request)
        answer = self._respond(request)
        if isinstance(answer, Exception):
            raise answer
        if isinstance(answer, str):
            prompt = len(request.system) + len(request.user)
            return Reply(answer, Usage(prompt // 4, len(answer) // 4))
        return answer


def configure(ledger, toml):
    """Give an open ledger a `ralph.toml`, before its first use."""
    ledger.config_file = ledger.path.with_name("ralph.toml")
    ledger.config_file.write_text(toml)
