import pytest

from ralph.domain.loop.verdict import MAX_VALUES, InvalidVerdict, read_verdict


def test_a_verdict_with_too_many_values_is_refused_before_each_is_described():
    with pytest.raises(InvalidVerdict, match="over 100,000 values"):
        read_verdict('{"criteria":[' + "{}," * MAX_VALUES + "{}]}", [])


def test_braces_in_a_string_that_never_ends_make_no_object():
    with pytest.raises(InvalidVerdict, match="does not end with a JSON object"):
        read_verdict('{\\"}', [])
