"""Programs that we did not write accept an export, and refuse an altered one."""

import json
import subprocess
import zipfile
from base64 import b64decode, b64encode
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from ralph.application import Ledger, public_key
from ralph.domain.export.statement import PREDICATE_TYPE
from support.exports import Sent, campaign, vendor_notes
from support.needs import missing, program

pytestmark = pytest.mark.interop

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def altered(envelope):
    payload = b64decode(envelope["payload"]).replace(b'"lost_events":0', b'"lost_events":1')
    return envelope | {"payload": b64encode(payload).decode()}


def test_cosign_checks_the_envelope_against_each_file(ledger):
    offline = [program("unshare"), "--map-root-user", "--net", program("cosign")]

    def accepts(file, envelope="notes.jsonl.dsse.json", key="ledger.pem", kind=PREDICATE_TYPE):
        options = ["--insecure-ignore-tlog", "--type", kind, "--key", key, "--signature", envelope]
        command = [*offline, "verify-blob-attestation", *options, file]
        return subprocess.run(command, capture_output=True).returncode == 0

    campaign(ledger)
    sent = Sent(ledger, "notes.csv", "notes.html")
    Path("ledger.pem").write_text(public_key(ledger).pem)
    assert [accepts(name) for name in ("notes.jsonl", "notes.csv", "notes.html")] == [True] * 3

    Path("edited.jsonl").write_bytes(sent.path.read_bytes().replace(b"1999", b"1899"))
    Path("edited.json").write_text(json.dumps(altered(json.loads(sent.envelope.read_text()))))
    with Ledger("other.db") as other:
        campaign(other)
        Path("other.pem").write_text(public_key(other).pem)
    assert not accepts("edited.jsonl")
    assert not accepts("notes.jsonl", envelope="edited.json")
    assert not accepts("notes.jsonl", key="other.pem")
    assert not accepts("notes.jsonl", kind="urn:another:type")


def test_securesystemslib_checks_the_envelope(ledger):
    if not find_spec("securesystemslib"):
        missing("the library securesystemslib")
    from securesystemslib.dsse import Envelope
    from securesystemslib.exceptions import VerificationError
    from securesystemslib.signer import SSlibKey

    campaign(ledger)
    written = Sent(ledger).envelope.read_text()
    public = load_pem_public_key(public_key(ledger).pem.encode())
    key = SSlibKey.from_crypto(public, keyid=sha256(public.public_bytes_raw()).hexdigest())
    assert Envelope.from_dict(json.loads(written)).verify([key], 1) == {key.keyid: key}
    with pytest.raises(VerificationError):
        Envelope.from_dict(altered(json.loads(written))).verify([key], 1)


def opened_in_libreoffice(name):
    """Each row's cells as (text, formula), with formulas allowed as far as the import allows."""
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    importing = "--infilter=CSV:44,34,76,1,,0,false,true,false,false,false,0,true"
    command = [program("soffice"), profile, "--headless", importing, "--convert-to", "ods", name]
    subprocess.run(command, check=True, capture_output=True)
    with zipfile.ZipFile(Path(name).with_suffix(".ods")) as document:
        sheet = ElementTree.fromstring(document.read("content.xml"))
    return [
        [
            ("\n".join("".join(p.itertext()) for p in cell), cell.get(f"{TABLE}formula"))
            for cell in row
        ]
        for row in sheet.iter(f"{TABLE}table-row")
    ]


def test_libreoffice_opens_the_csv_with_accents_intact_and_runs_no_formula(ledger):
    vendor_notes(ledger, markdown='=CONCAT("r","an")\nZoë said, "ja"')
    Sent(ledger, "notes.csv")
    table = opened_in_libreoffice("notes.csv")
    assert [row[0][0] for row in table] == ["Vendor", "Müller & Söhne", "東京商事", "Refused Ltd"]
    assert any('Zoë said, "ja"' in text for text, _ in table[1])
    assert not any(formula for row in table for _, formula in row)

    Path("unguarded.csv").write_bytes(Path("notes.csv").read_bytes().replace(b"'=", b"="))
    assert any(formula for row in opened_in_libreoffice("unguarded.csv") for _, formula in row)
