"""What fuzzing and the limits' soak found, each with its right outcome."""

import json
import tracemalloc
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ralph.adapters import trust_file, workspace
from ralph.adapters.csv_table import read_sheet
from ralph.adapters.html_text import visible_text
from ralph.adapters.source_folder import SourceFolder
from ralph.domain import jsontext
from ralph.domain.dispatch import manifest
from ralph.domain.dispatch.corpus import read_corpus
from ralph.domain.dispatch.own_contract import OwnContract
from ralph.domain.dispatch.own_schema import SchemaError
from ralph.domain.errors import InputError
from ralph.domain.normal_form import normalized
from support.campaigns import section
from support.commands import ralph


def saved(name, text):
    Path(name).write_text(text)
    return Path(name).absolute()


@pytest.mark.parametrize("line", [r'db = "a\u0000"', r'anchors = { folder = ["\u0000"] }'])
def test_a_nul_in_a_toml_value_is_refused(line):
    saved("ralph.toml", line)
    assert r"holds \u0000" in ralph("status", expect=2).err


def test_a_db_that_starts_with_a_tilde_and_names_no_user_is_just_a_path():
    config = saved("ralph.toml", 'db = "~no-such-user.db"')
    assert workspace.find_ledger(config) == config.with_name("~no-such-user.db")


@pytest.mark.parametrize("part", ["a", ' "a.\\"" ', "'a'"])
def test_a_dotted_key_is_read_up_to_its_limit(part):
    assert workspace.read_config(saved("a.toml", ".".join([part] * 32) + " = 1"))
    with pytest.raises(InputError, match="more than 32 parts"):
        workspace.read_config(saved("a.toml", ".".join([part] * 33) + " = 1"))


def test_an_absurd_name_in_a_trust_file_is_an_input_error():
    trusted = trust_file.given([], saved("trust.toml", f'checkpoints = ["{"x" * 5000}"]'), [])
    with pytest.raises(InputError, match="name too long"):
        trusted.about("origin")


def test_a_character_reference_of_thousands_of_digits_reads_as_in_a_browser():
    assert visible_text(f"a&#{'9' * 5000};b&#{'0' * 5000}233;&#{'0' * 5000};") == "a\ufffdbé\ufffd"


def test_a_crowded_tag_is_refused_and_a_long_attribute_is_not():
    Path("pages").mkdir()
    saved("pages/long.html", f'<img alt="{"a " * 30_000}">Text')
    saved("pages/crowded.html", f"Text\n<img {'a ' * 30_000}>")
    folder = SourceFolder(Path("pages"))
    assert folder.pack("long").evidence[0]["excerpt"] == "Text"
    assert "crowded.html: line 2 has a tag of over 20,000" in folder.pack("crowded").problems[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (",".join(f"c{n}" for n in range(1_001)) + "\na", "more than 1,000 columns"),
        ("ref\n" + "a" * 131_073, "row 2 has a cell of over 131,072 characters"),
    ],
    ids=["columns", "cell"],
)
def test_a_sheet_past_a_limit_is_refused_by_name(text, words):
    with pytest.raises(InputError, match=words):
        read_sheet(saved("a.csv", text), ["c0"])


def test_empty_columns_that_a_spreadsheet_leaves_behind_do_not_count():
    sheet = read_sheet(saved("a.csv", "ref" + "," * 16_383 + "\na"), ["ref"])
    assert sheet.columns == {0: "ref"}


@settings(max_examples=50)
@given(st.lists(st.text("ae \u0301\u0316\u1100\u1161\u11a8ｶﾞ東ﬁ", max_size=9), max_size=9))
def test_normal_form_in_pieces_is_that_of_the_whole(words):
    text = " ".join(words * 60)
    for form in ("NFC", "NFKC"):
        assert normalized(form, text) == unicodedata.normalize(form, text)


def test_a_manifest_is_given_up_on_after_ten_thousand_faults():
    with pytest.raises(InputError, match="the rest was not checked") as raised:
        manifest.read_batch((("job", 1) for _ in range(10**9)), ["note"])
    assert len(raised.value.problems) == manifest.MAX_PROBLEMS + 1


@pytest.mark.parametrize(
    "entry",
    [section("a", evidence=[{}] * 25_001), dict.fromkeys(map(str, range(10_001))) | section("a")],
    ids=["sources", "keys"],
)
def test_a_job_with_a_host_of_faulty_parts_has_one_fault(entry):
    assert len(manifest.read_entry(entry, "job", ["dossier_section"])) == 1


@pytest.mark.parametrize(
    ("cases", "words"), [(5_001, "at most 5000 items"), (500_001, "more than 500,000 values")]
)
def test_a_corpus_past_a_limit_has_one_fault(cases, words):
    with pytest.raises(InputError, match=words) as raised:
        read_corpus(json.dumps({"version": 1, "description": "d", "cases": [""] * cases}), "c")
    assert len(raised.value.problems) == 1


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"examples": [0] * 5_000}, "more than 5,000 values"),
        ({"anyOf": [{"pattern": str(n)} for n in range(51)]}, "more than 50 different patterns"),
    ],
)
def test_a_schema_past_a_limit_is_refused_before_it_is_compiled(schema, words):
    with pytest.raises(SchemaError, match=words):
        OwnContract(schema)


def test_values_are_counted_exactly():
    document = {"a": [1, {"b": []}], "c": "d"}
    assert [jsontext.has_more_values(document, limit) for limit in (4, 5)] == [True, False]


def test_a_small_payload_holds_no_large_buffer():
    tracemalloc.start()
    kept = [jsontext.canonical({"task": n}) for n in range(1_000)]
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 200 * len(kept)
