import pkgutil
import re

from ralph import application
from support.exports import campaign
from support.needs import ROOT


def test_no_public_name_is_hidden_by_a_submodule():
    submodules = {each.name for each in pkgutil.iter_modules(application.__path__)}
    assert submodules.isdisjoint(application.__all__)


def test_the_python_examples_on_exporting_and_investigating_run(ledger, capsys):
    campaign(ledger)
    text = "".join(
        (ROOT / f"docs/{page}.md").read_text() for page in ("exporting", "investigating")
    )
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, {})
    assert "4 results of 5 jobs" in capsys.readouterr().out
