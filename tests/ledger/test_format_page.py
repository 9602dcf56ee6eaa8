import re
from typing import get_args

from ralph.domain.catalog import AnyEvent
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
