import pkgutil

from ralph import application


def test_no_public_name_is_hidden_by_a_submodule():
    submodules = {each.name for each in pkgutil.iter_modules(application.__path__)}
    assert submodules.isdisjoint(application.__all__)
