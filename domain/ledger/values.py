"""What events are made of. The limits on a field are checked whenever an event is decoded."""

from typing import Annotated, Any, Self, dataclass_transform

from msgspec import Meta, Struct, StructMeta, structs

# RFC 8785 prints numbers as doubles, which are exact only up to here.
MAX_INTEGER = 2**53 - 1

Count = Annotated[int, Meta(ge=0, le=MAX_INTEGER)]
Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
Commitment = Annotated[str, Meta(min_length=64, max_length=64)]
"""A `Digest` with no pattern, which would cost as much as hashing the event that holds it."""
Name = Annotated[str, Meta(min_length=1, max_length=256)]


class _ValueMeta(StructMeta):
    """msgspec does not pass `kw_only` on to subclasses, nor show a tag as an attribute."""

    def __new__(
        cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any
    ) -> _ValueMeta:
        if "tag" in options:
            namespace["type"] = options["tag"]
        return super().__new__(cls, name, bases, namespace, kw_only=True, **options)


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Value(
    Struct,
    metaclass=_ValueMeta,
    frozen=True,
    gc=False,
    forbid_unknown_fields=True,
    omit_defaults=True,
):
    """An event, or a value inside one.

    A field that has its default is not stored. So a default other than None belongs only in a
    class that sets `omit_defaults=False`, or changing it would change what old events say.
    """

    def but(self, **changes: Any) -> Self:
        return structs.replace(self, **changes)

    def as_dict(self) -> dict[str, Any]:
        return structs.asdict(self)
