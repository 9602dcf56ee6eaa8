from pathlib import Path

import pytest

from ralph.application import InputError
from ralph.application.config import load_config


def test_only_the_first_of_many_unknown_settings_get_a_suggestion():
    Path("ralph.toml").write_text("".join(f"key{n} = 1\n" for n in range(100)))
    with pytest.raises(InputError, match="and 70 more") as raised:
        load_config(Path("ralph.toml"))
    assert len(raised.value.problems) == 31
