import os
import unicodedata
from pathlib import Path

import pytest

from ralph.adapters.html_text import visible_text
from ralph.domain.dispatch.calls import Rejected
from ralph.domain.dispatch.evidence import Sources
from support.commands import ralph
from support.model_server import ModelServer
from support.needs import ROOT
from support.sheets import seed_sheet, stored, write, write_note, write_pages

CLEAN = 'Vendor,Spend\nÉlan,"1,5"\nAcme Inc.,2\n'


def errors(*more, **options):
    lines = seed_sheet(*more, expect=2, **options).err.splitlines()
    assert not Path("ralph.db").exists()
    return [line.removeprefix("error: vendors.csv: ") for line in lines]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\xa0"),
        unicodedata.normalize("NFD", CLEAN),
        "Vendor;Spend\nÉlan;1,5\nAcme Inc.;2",
        "Vendor\tSpend\nÉlan\t1,5\nAcme Inc.\t2\n",
        "sep=;\nVendor;Spend\nÉlan;1,5\nAcme Inc.;2\n",
        "Vendor,\nExported on Monday,\n,\n" + CLEAN + ",\n\n",
        ',Vendor , Spend,\n, Élan , "1,5",\n\n,Acme Inc.,2,\n',
    ],
)
def test_a_sheet_gives_the_same_job_however_it_was_saved(ledger, text):
    write("vendors.csv", text)
    write_pages("Élan", "Acme Inc.")
    assert seed_sheet(task="On { vendor } {{x}}").json["jobs"] == {"Élan": 1, "Acme Inc.": 2}
    page = {"source_id": "Élan/about.txt", "url": "file:Élan/about.txt"}
    evidence = [page | {"excerpt": "Élan was founded in 1999 in Oslo."}]
    assert stored(ledger, "Élan") == {"task": "On Élan {x}", "evidence": evidence}
    assert stored(ledger, "Élan", "row") == [["Vendor", "Élan"], ["Spend", "1,5"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ('Vendor,Spend\nÉlan,"1\nAcme Inc.,2\n', "row 2 is not valid CSV"),
        ("Vendor,Spend\nÉlan,1,5\n", 'row 2 ("Élan"): it has more cells than the header'),
        ("Vendor,Vendor\nÉlan,x\n", "{Vendor} is in the header (row 1) 2 times"),
        ("Vendor,Password\nÉlan,x\n", "column 2 (Password) is named like a credential"),
        ("Vendor\n", "no row below the header"),
        ("", "the file is empty"),
    ],
)
def test_a_sheet_that_cannot_be_read_safely_is_refused_with_the_cause(content, cause):
    write("vendors.csv", content)
    write_pages("Élan")
    [error] = errors()
    assert cause in error


def test_the_ref_is_the_ref_column_then_the_chosen_one_then_the_first():
    write_pages("r1", "c1", "v1")
    write("vendors.csv", "Vendor,Code,Ref\nv1,c1,r1\n")
    assert [*seed_sheet("--ref", "Code").json["jobs"]] == ["r1"]
    write("vendors.csv", "Vendor,Code\nv1,c1\n")
    assert [*seed_sheet("--ref", "code").json["jobs"]] == ["c1"]
    assert [*seed_sheet().json["jobs"]] == ["v1"]


def test_every_fault_is_named_with_its_row_at_once():
    key = "ghp_" + "a1" * 12
    write("vendors.csv", f"Vendor,Land\na,\n\na,\nlost,\nscan,\nblob,\n,x\nleak,{key}\nshell,\n")
    write_pages("a", "scan", "leak")
    write("pages/scan/terms.pdf", "%PDF-1.4 all of it ASCII")
    write("pages/blob/data.txt", b"\x89PNG\x00")
    write("pages/leak/env.txt", key)
    write("pages/shell/app.html", "<div id=root></div><script>start()</script>")
    expected = [
        "--task: {Lnad} is not in the header (row 1); did you mean Land?",
        'row 4 ("a"): row 2 has the same ref',
        'row 5 ("lost"): it has no source; put its text in pages/lost/',
        'row 6 ("scan"): pages/scan/terms.pdf is not text',
        'row 7 ("blob"): pages/blob/data.txt: line 1 is not UTF-8',
        "row 8: its ref is empty",
        'row 9 ("leak"): the cell under Land looks like a credential',
        'row 9 ("leak"): pages/leak/env.txt holds what looks like a credential',
        'row 10 ("shell"): pages/shell/app.html has no text',
    ]
    found = errors(task="{Vendor} in {Lnad}")
    assert [line[: len(start)] for start, line in zip(expected, found, strict=True)] == expected
    assert key not in "".join(found)


def test_skip_missing_seeds_the_rest_and_lists_what_it_left_out():
    write("vendors.csv", "Vendor\na\nb\nlost\n")
    write_pages("a", "b")
    seeded = seed_sheet("--skip-missing").json
    assert (seeded["jobs"], seeded["skipped"]) == ({"a": 1, "b": 2}, ["lost"])
    Path("pages/a/about.txt").unlink()
    assert '"a" has no source now, but job 1 stands' in seed_sheet("--skip-missing").err


def test_a_ref_column_that_matches_no_folder_is_named_as_the_cause():
    write("vendors.csv", "Spend,Vendor\n1,a\n")
    write_pages("a")
    [error] = errors("--skip-missing")
    assert "under its cell in the column Spend; choose another with --ref" in error


def test_no_ref_or_link_reaches_outside_the_sources():
    outside = write("private/notes.txt", "Not for any model to read.").absolute()
    write("vendors.csv", f"Vendor\n../private\n{outside.parent}\n..\n.\nfolder\nfile\npipe\n")
    write_pages("file", "pipe")
    Path("pages/folder").symlink_to(outside.parent)
    Path("pages/file/notes.txt").symlink_to(outside)
    os.mkfifo("pages/pipe/stream.txt")
    causes = ["it has no source"] * 4 + ["is a link to outside"] * 2 + ["is not a readable file"]
    assert [cause in line for cause, line in zip(causes, errors(), strict=True)] == [True] * 7


def test_sources_are_found_as_people_save_them(ledger):
    write("vendors.csv", "Vendor\nÉlan Inc.\n")
    folder = unicodedata.normalize("NFD", "pages/élan inc")
    write(f"{folder}/Home page.html", "<p>Fish &amp; <b>chips</b></p>")
    write(f"{folder}/2025/report.md", "\ufeffOne\r\nTwo\r\n")
    for junk in (".DS_Store", "Thumbs.db", "Home page_files/logo.png"):
        write(f"{folder}/{junk}", b"\0")
    Path(folder, "loop").symlink_to(".")
    Path(folder, "terms.txt").symlink_to(write("pages/terms.txt", "Shared terms").absolute())
    seed_sheet()
    assert [(e["url"], e["excerpt"]) for e in stored(ledger, "Élan Inc.")["evidence"]] == [
        ("file:élan inc/2025/report.md", "One\nTwo"),
        ("file:élan inc/Home page.html", "Fish & chips"),
        ("file:élan inc/terms.txt", "Shared terms"),
    ]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<title>T</title><style>p{}</style><p>a\n  <i>b</i>c&nbsp;d<p>e", "T\na bc d\ne"),
        ("<table><tr><td>1<td><td>3<tr><td><td>5</table>", "1\t\t3\n\t5"),
        ("10<sup>2</sup> at <s>9</s> 8", "10^2 at ~~9~~ 8"),
        ("<div hidden>x<div>y</div>z</div>a<span style='display: none'>x</span>b", "ab"),
        ("<ul><li hidden>x<li>a<li hidden>y</ul>b", "a\nb"),
        ("<p hidden>x<div>a<b hidden>y</div>c", "a\nc"),
        ("<body hidden><img hidden>a<svg/>b<!-- c --><![odd]>R&D", "abR&D"),
        ("a" + "<b " * 50_000, "a"),
    ],
    ids=range(8),
)
def test_a_page_becomes_the_text_that_a_reader_sees(html, text):
    assert visible_text(html) == text


def test_a_quote_as_a_reader_would_type_it_is_found_in_the_page():
    page = visible_text("<p>It&rsquo;s <a href=x>goods&#8209;in&#8209;transit</a>\n in&shy;surance")
    sources = Sources([("file:a.html", page)])
    sources.check(["file:a.html"], "It's goods-in-transit insurance", "claim")
    with pytest.raises(Rejected):
        sources.check(["file:a.html"], "It's <a href=x>goods-in-transit</a>", "claim")


@pytest.mark.parametrize("tier", ["t1", "t2", "t3"])
def test_sources_too_large_for_any_tier_are_refused_at_seeding(tier):
    write("ralph.toml", f'[tiers.{tier}]\nmodel = "small"\ncontext_tokens = 4096\n')
    write("vendors.csv", "Vendor\nshort\nlong\n")
    write_pages("short")
    write("pages/long.txt", "word " * 5_000)
    [error] = errors()
    assert error.startswith('row 3 ("long"): the request needs about')
    assert "small has a context of 4,096" in error


def test_large_sources_are_kept_whole_with_a_warning_or_refused_but_never_cut(ledger):
    write("vendors.csv", "Vendor\nlong\n")
    write("pages/long.txt", "word " * 300_000)
    assert "its sources pass 1,000,000 bytes" in errors()[0]
    write("pages/long.txt", "word " * 50_000 + "end")
    assert "may be more than a model can read" in seed_sheet().err
    assert stored(ledger, "long")["evidence"][0]["excerpt"] == "word " * 50_000 + "end"


def test_the_example_runs_gated_and_no_model_sees_a_column_that_the_task_leaves_out():
    example = ROOT / "examples/vendors"
    ralph("seed", example / "vendors.csv", "--task", "On {Vendor}", "--sources", example / "pages")
    with ModelServer(write_note) as server:
        ran = ralph("run", "--provider", "openai", "--base-url", server.url, "--model", "m").json
    assert (ran["status_counts"], ran["calls_used"]) == ({"committed": 3}, 6)
    assert not any("182,000" in request.user for request in server.requests)
    assert ralph("audit").json["clean"]


@pytest.mark.parametrize("folder", ["Nord A-S", "Nord A_S", "Nord A:S", "Nord A S", "Nord AS"])
def test_a_name_that_no_folder_can_have_is_found_as_people_write_it(ledger, folder):
    write("vendors.csv", "Vendor\nNord A/S\n")
    write_pages("Other")
    assert "put its text in pages/Nord A-S/" in seed_sheet(expect=2).err
    write_pages(folder)
    seed_sheet()
    assert stored(ledger, "Nord A/S")["evidence"][0]["url"] == f"file:{folder}/about.txt"


@pytest.mark.parametrize("rows", ["A-S\nA/S", "A/S\nA-S", "A-S\na-s"])
def test_no_row_is_written_from_another_rows_sources(rows):
    write("vendors.csv", f"Vendor\n{rows}\n")
    write_pages("A-S")
    assert "pages/A-S could be its source or that of" in seed_sheet(expect=2).err
