"""Find the job that a person means by an id or a ref."""

from collections.abc import Callable

from ..errors import InputError

JobName = int | str


def resolve(
    name: JobName, exists: Callable[[int], bool], id_of_ref: Callable[[str], int | None]
) -> int:
    """A ref means its lineage's newest job. `id:7` and `ref:7` settle a ref that is a number."""
    text = f"id:{name}" if isinstance(name, int) else name
    by_ref = None
    if text.isprintable():
        by_ref = id_of_ref(text) or (id_of_ref(text[4:]) if text.startswith("ref:") else None)
    digits = text.removeprefix("id:")
    is_id = digits.isascii() and digits.isdigit() and len(digits) < 16 and exists(int(digits))
    by_id = int(digits) if is_id else None
    if by_id and by_ref and by_id != by_ref:
        raise InputError(f"{text} is one job's id and another's ref; say id:{text} or ref:{text}")
    if found := by_id or by_ref:
        return found
    raise InputError(f"no job has the id or ref {name!r}; `ralph jobs` lists them")
