"""The manual as data: its pages, their blocks, and the commands in those."""

import re
import shlex
from dataclasses import dataclass
from itertools import groupby

import click
from markdown_it import MarkdownIt

from ralph.cli.main import main

from .needs import ROOT

PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    ROOT / "CHANGELOG.md",
    ROOT / "skill/ralph/SKILL.md",
]
OPERATORS = ("|", ">", ">>")


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    def lines(self):
        """The commands of a shell block, without prompts, output and comments."""
        lines = self.text.replace("\\\n", " ").splitlines()
        if self.language == "console":
            lines = [line[2:] for line in lines if line.startswith("$ ")]
        return [line for line in lines if words_of(line)]


def blocks_of(page):
    """An indented block is commands. What is only to be read is fenced as `text`."""
    tokens = MarkdownIt().parse(page.read_text())
    return [Block(t.info or "sh", t.content) for t in tokens if t.type in ("fence", "code_block")]


def inline_commands_of(page):
    spans = [
        child for token in MarkdownIt().parse(page.read_text()) for child in token.children or ()
    ]
    return [s.content for s in spans if s.type == "code_inline" and s.content.startswith("ralph ")]


def every_command(group=main, words=()):
    """The words that name each command, and the command."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*words, name), command
        if isinstance(command, click.Group):
            yield from every_command(command, (*words, name))


def example_of(command):
    return Block("sh", command.epilog.partition("Example:\n")[2])


def words_of(line):
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    return [*lexer]


def steps_of(line):
    """The parts between `&&`, each as its first command and the pipe or redirection after it."""
    for is_joint, group in groupby(words_of(line), "&&".__eq__):
        if not is_joint:
            words = [*group]
            end = next((n for n, word in enumerate(words) if word in OPERATORS), len(words))
            yield words[:end], words[end:]


def parse(line):
    """Have the real commands parse each `ralph` in the line, and run none."""
    for words, _ in steps_of(line):
        while words and re.match(r"\w+=", words[0]):
            words = words[1:]
        if words[:1] == ["ralph"]:
            _parse(main, words[1:])


def _parse(command, arguments):
    context = command.make_context(command.name, [*arguments])
    if isinstance(command, click.Group):
        _, rest, _ = command.make_parser(context).parse_args([*arguments])
        _, inner, rest = command.resolve_command(context, rest)
        _parse(inner, rest)
