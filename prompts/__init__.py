"""The system prompts. The ledger records each one before it is first sent."""

from importlib.resources import files


def read(name: str) -> str:
    """The text of a file in this package, such as `critic.md`."""
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
