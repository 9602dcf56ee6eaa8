import re
from typing import get_args

from msgspec import inspect

from ralph.domain.catalog import AnyEvent
from ralph.domain.dispatch.terms import REASONS
from ralph.domain.ledger.events import Event
from support.needs import ROOT

STREAM_FIELDS = {"job", "run", "loop", "ran_ms"}


def test_the_format_page_lists_every_event_type_with_its_fields():
    page = (ROOT / "docs" / "ledger-format.md").read_text()
    rows = dict(re.findall(r"^\| `(\w+\.\w+)` \|(.*)$", page, re.MULTILINE))
    fields = {each.type: set(each.__struct_fields__) for each in get_args(AnyEvent)}
    assert rows.keys() == fields.keys()
    for name, own in fields.items():
        listed = set(re.findall(r"`(\w+)`", rows[name]))
        assert own - {*Event.__struct_fields__} - STREAM_FIELDS <= listed, name


def names_within(shape):
    match shape:
        case inspect.StructType():
            for field in shape.fields:
                yield field.name
                yield from names_within(field.type)
        case inspect.UnionType():
            for each in shape.types:
                yield from names_within(each)
        case inspect.CollectionType():
            yield from names_within(shape.item_type)
        case inspect.EnumType():
            yield from (each.value for each in shape.cls)
        case inspect.LiteralType():
            yield from (each for each in shape.values if isinstance(each, str))


def test_the_format_page_names_every_member_and_value_within_an_event():
    page = (ROOT / "docs" / "ledger-format.md").read_text()
    names = {*names_within(inspect.type_info(AnyEvent)), *REASONS}
    assert {"above_tokens", "T3_critic"} <= names
    assert [name for name in names if f"`{name}`" not in page] == []
