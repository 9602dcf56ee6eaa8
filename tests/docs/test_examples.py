"""Each page's blocks, and each example in `--help`, are taken from where they stand and run."""

import json
import os
import re
import shutil
import tomllib
from pathlib import Path

import pytest

from ralph.adapters import trust_file
from ralph.application import Ledger, seed
from ralph.application.config import load_config
from ralph.cli.main import main
from ralph.domain.dispatch.corpus import read_corpus
from ralph.domain.loop.verdict import read_verdict
from support import scenes as s
from support.commands import ralph
from support.manual import (
    PAGES,
    blocks_of,
    every_command,
    example_of,
    inline_commands_of,
    parse,
)

# A block that holds one of these is not run, and its `ralph` lines are only parsed.
NOT_RUN = {
    "make demo": "it would run this suite; test_packaging runs the demos from an install",
    "postgresql://": "needs PostgreSQL; tests/stores uses a real one",
    "openssl rand": "makes the key for a PostgreSQL ledger",
    "ROLE ralph_owner": "SQL, which tests/stores takes from the page and runs",
    "GRANT USAGE": "SQL, which tests/stores takes from the page and runs",
    "python tests/soak/": "is part of `make soak`",
    "cosign verify": "needs cosign; tests/export runs it",
    "--agent-cmd 'gemini": "needs the real agents",
}
# The same for one line, in a block whose other lines run.
LINES_NOT_RUN = {"--tsa https://": "needs a public authority"}
ONLY_READ = ("text", "mermaid")


def then(start, scene):
    return lambda reader: reader.before.update({start: lambda: scene(reader)})


def in_the_demo(reader):
    os.chdir(Path(ralph("demo").json["ledger"]).parent)


def custody_placeholders(reader):
    reader.swaps |= {"backup --out": "backup --force --out", "redact JOB": "redact --yes acme"}
    reader.swaps['"request 42"'] = '"request 42" --yes'


def confirmed(reader):
    reader.swaps["ralph redact"] = "ralph redact --yes"


PAGE_SCENES = {
    "README.md": [then("ralph loop", s.repository)],
    "SKILL.md": [s.repository],
    "anchors.md": [s.evidence, s.trust_file],
    "auditing.md": [in_the_demo],
    "commands.md": [s.folders],
    "exporting.md": [s.campaign, s.finished_loop],
    "from-the-original.md": [s.original_database],
    "investigating.md": [then("ralph replay --loop", s.finished_loop)],
    "keys-and-backups.md": [
        s.evidence,
        s.losses,
        custody_placeholders,
        then("ralph redact --loop", s.finished_loop),
    ],
    "loop.md": [then('ralph loop "', s.repository), s.halted_loops],
    "providers.md": [s.seeded],
    "spreadsheets.md": [s.a_refused_vendor],
    "validation.md": [s.lenient_critic],
}
HELP_SCENES = {
    "": [s.manifest],
    "anchor": [s.seeded, s.folders],
    "audit": [s.evidence],
    "backup": [s.seeded, s.folders],
    "calibrate": [s.lenient_critic],
    "cancel": [s.repository, s.halted_loops],
    "completion": [s.folders],
    "demo": [s.manifest],
    "import": [s.original_database],
    "init": [],
    "loop": [s.repository, s.halted_loops],
    "redact": [s.campaign, s.finished_loop, confirmed],
    "replay": [s.campaign, s.finished_loop],
    "restore": [s.evidence, s.losses],
    "seed": [s.vendors],
    "verify": [s.evidence],
    **{name: [s.campaign] for name in ("events", "export", "review", "show")},
}
COMMANDS = {"": main} | {" ".join(words): command for words, command in every_command()}


def follow(reader, scenes, blocks):
    for scene in scenes:
        scene(reader)
    for block in blocks:
        if any(mark in block.text for mark in NOT_RUN):
            for line in block.lines() if block.language != "sql" else ():
                parse(line)
        elif block.language not in ONLY_READ:
            FOLLOWERS[block.language](reader, block)


def type_commands(reader, block):
    for line in block.lines():
        if any(mark in line for mark in LINES_NOT_RUN):
            parse(line)
        else:
            reader.type(line)


def run_python(reader, block):
    exec(block.text, {})


def load_toml(reader, block):
    """As a trust file or a ralph.toml, with real keys in place of the shortened ones."""
    real = tomllib.loads((s.GOLDEN / "trust.toml").read_text())

    def whole(short):
        return json.dumps(real["witnesses" if "witness" in short[0] else "keys"][0])

    folder = reader.root / "settings"
    folder.mkdir(exist_ok=True)
    file = folder / "example.toml"
    file.write_text(re.sub(r'"[^"\n]*\+(BASE64|…)"', whole, block.text))
    if "keys" in tomllib.loads(block.text):
        shutil.copy(s.GOLDEN / "tsa-root.crt", folder / "tsa-root.pem")
        shutil.copy(s.GOLDEN / "results.jsonl.dsse.json", folder / "last-good.checkpoint")
        assert trust_file.given([], file, []).trust.witnesses
    else:
        assert load_config(file) != load_config(None)


def load_json(reader, block):
    document = json.loads(block.text)
    if "cases" in document:
        assert read_corpus(block.text, "the example").cases
    elif "verdict" in document:
        assert read_verdict(block.text, []).unmet
    else:
        with Ledger(reader.root / "example.db") as ledger:
            assert seed(ledger, [document]).added == 1


FOLLOWERS = {
    "sh": type_commands,
    "console": type_commands,
    "python": run_python,
    "toml": load_toml,
    "json": load_json,
}


@pytest.mark.parametrize("page", [*filter(blocks_of, PAGES)], ids=lambda page: page.name)
def test_a_page_can_be_followed_from_top_to_bottom(page, reader):
    follow(reader, PAGE_SCENES.get(page.name, []), blocks_of(page))


@pytest.mark.parametrize("name", COMMANDS, ids=lambda name: name or "ralph")
def test_the_example_in_help_runs(name, reader):
    example = example_of(COMMANDS[name])
    assert example.lines()
    follow(reader, HELP_SCENES.get(name.partition(" ")[0], [s.seeded]), [example])


def test_nothing_is_excused_that_is_not_in_the_manual():
    blocks = [block for page in PAGES for block in blocks_of(page)]
    text = "".join(block.text for block in [*blocks, *map(example_of, COMMANDS.values())])
    assert [mark for mark in NOT_RUN | LINES_NOT_RUN if mark not in text] == []


def test_no_command_hides_in_a_block_that_is_only_read():
    blocks = [b for page in PAGES for b in blocks_of(page) if b.language in ONLY_READ]
    assert [b.text for b in blocks if re.search(r"^\W*ralph (?!key change)", b.text, re.M)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_command_in_a_sentence_or_a_table_exists_and_has_those_options(page):
    for span in inline_commands_of(page):
        name = re.match(r"ralph((?: [a-z]+){0,2})", span)[1].strip()
        command = COMMANDS.get(name) or COMMANDS[name.partition(" ")[0]]
        known = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert {*re.findall(r"--[a-z][a-z-]*", span)} <= known | {"--help"}, span
