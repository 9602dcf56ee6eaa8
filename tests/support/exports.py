"""Make an export, and alter one as a careless or a dishonest sender would."""

import json
from base64 import b64decode
from hashlib import sha256
from pathlib import Path

from ralph.application import export, public_key, run, seed, verify
from ralph.domain.export import dsse
from ralph.domain.export.statement import PAYLOAD_TYPE
from ralph.domain.ledger.note import VerifierKey
from support.campaigns import Scripted, assembly, claim, section, source, verdict

_QUOTE = "was founded in 1999 and employs 40 people"


def campaign(ledger):
    """Two ungated results, a reviewed one, one that is reworked as job 6, and a parked job."""

    def script(seen):
        if seen.ref == "doubtful":
            return seen.good(confidence=0.2)
        if seen.is_review and seen.ref == "reworked" and not rejected:
            rejected.append(seen)
            return verdict("FAIL", 0.9, ["The year is unsupported."])
        return None

    rejected = []
    jobs = [section("acme"), section("Søren"), assembly("dossier", ["acme"]), assembly("reworked")]
    seed(ledger, [*jobs, section("doubtful")])
    run(ledger, Scripted(script), concurrency=1)


class Sent:
    def __init__(self, ledger, *out, **options):
        self.done = export(ledger, *(out or ["results.jsonl"]), **options)
        self.path = self.done.files[0]
        self.envelope = Path(f"{self.path}.dsse.json")
        self.key = public_key(ledger).vkey
        self.signer = ledger.keyring.signer(VerifierKey.parse(self.key))

    @property
    def records(self):
        return [json.loads(line) for line in self.path.read_bytes().splitlines()]

    @property
    def statement(self):
        return json.loads(b64decode(json.loads(self.envelope.read_bytes())["payload"]))

    def write(self, records):
        self.path.write_text("".join(json.dumps(record) + "\n" for record in records))

    def sign_again(self, edit=lambda predicate: None, signer=None):
        statement = self.statement
        statement["subject"][0]["digest"]["sha256"] = sha256(self.path.read_bytes()).hexdigest()
        edit(statement["predicate"])
        payload = json.dumps(statement).encode()
        self.envelope.write_bytes(dsse.seal(PAYLOAD_TYPE, payload, signer or self.signer))

    def verify(self, key=None):
        return verify(self.path, keys=[key or self.key])

    def problems(self):
        found = self.verify()
        assert not found.verified
        return "\n".join(found.problems)


HOSTILE = """**bold** <script>document.title = "ran"</script> <img src=x onerror=alert(1)>

![a](https://remote.invalid/a.png) [b](javascript:alert(1)) <https://remote.invalid/c> ![d][d]

[d]: https://remote.invalid/d.png

<iframe src="https://remote.invalid/"></iframe>

```"><svg onload=alert(1)>
code
```"""


def vendor_notes(ledger, markdown="Founded in 1999."):
    """Three notes from a spreadsheet. The critic refuses the last."""
    vendors = ["Müller & Söhne", "東京商事", "Refused Ltd"]
    lines = ["Vendor,Status,Margin,Comment", *(f"{name},active,-4.5,=1+1" for name in vendors)]
    Path("vendors.csv").write_text("\n".join(lines))
    for name in vendors:
        Path("pages", name).mkdir(parents=True)
        Path("pages", name, "about.txt").write_text(source(name)["excerpt"])

    def script(seen):
        refused = seen.ref == vendors[-1]
        if seen.is_review:
            return verdict("FAIL", 0.9, ["The revenue is not in the source."]) if refused else None
        claims = [claim(seen.payload["evidence"][0], quote=_QUOTE)]
        prose = "A refused draft" if refused else markdown
        note = {"markdown": prose, "claims": claims, "not_disclosed": ["Who owns it"]}
        return json.dumps({"RESULT": note, "CONFIDENCE": 0.9})

    seed(ledger, "vendors.csv", task="Describe {Vendor}", sources="pages")
    run(ledger, Scripted(script))
