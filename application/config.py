"""The settings in `ralph.toml`. A key that is left out is None, so that a lower layer shows."""

from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from ..adapters import workspace
from ..adapters.files import write_atomically
from ..domain import jsontext, secrets, validation
from ..domain.errors import InputError, OptionError
from .dispatch.kind_settings import KindSettings
from .sections import YEAR, Amount, Concurrency, Fraction, Nanousd, Seconds, Section, Tokens, Word


class RunSettings(Section):
    max_calls: Amount | None = None
    max_input_chars: Amount | None = None
    max_usd: Nanousd | None = None
    max_wall_seconds: Seconds | None = None
    timeout: Seconds | None = None
    patience: Annotated[float, Field(ge=0, le=YEAR)] | None = None


class PolicySettings(Section):
    confidence_floor: Fraction | None = None
    pass_risk: Fraction | None = None
    conditional_risk: Fraction | None = None
    max_attempts: Annotated[int, Field(ge=1, le=100)] | None = None
    max_reworks: Annotated[int, Field(ge=0, le=100)] | None = None
    scout_quota: Annotated[int, Field(ge=1, le=1000)] | None = None


class PriceSettings(Section):
    """Dollars per million tokens."""

    input: Nanousd
    output: Nanousd
    cache_read: Nanousd | None = None
    cache_write: Nanousd | None = None


class TierSettings(Section):
    provider: Literal["anthropic", "openai"] | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    model: Word | None = None
    max_tokens: Tokens | None = None
    context_tokens: Tokens | None = None
    concurrency: Concurrency | None = None
    price: PriceSettings | None = None
    structured_output: bool | None = None
    effort: Word | None = None
    token_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    ca_bundle: str | None = None


class Tiers(Section):
    all: TierSettings | None = None
    t1: TierSettings | None = None
    t2: TierSettings | None = None
    t3: TierSettings | None = None


class AnchorSettings(Section):
    folder: Annotated[str, Field(min_length=1)] | None = None
    tsa: validation.Url | None = None
    tsa_roots: str | None = None
    witness: validation.Url | None = None
    witness_key: str | None = None
    every: Seconds | None = None


class Config(Section):
    db: str | None = None
    retain_days: Annotated[int, Field(ge=0, le=36_500)] | None = None
    anchors: AnchorSettings = Field(default_factory=AnchorSettings)
    run: RunSettings = Field(default_factory=RunSettings)
    policy: PolicySettings = Field(default_factory=PolicySettings)
    tiers: Tiers = Field(default_factory=Tiers)
    kinds: dict[str, KindSettings] = Field(default_factory=dict)


_PROBLEMS_SHOWN = 30


def load_config(file: Path | None) -> Config:
    try:
        return Config.model_validate(workspace.read_config(file) if file else {})
    except ValidationError as error:
        problems = [
            f"{validation.describe(detail)}{_suggestion(detail['loc'])}"
            if detail["type"] == "extra_forbidden"
            else validation.describe(detail).replace("an object", "a table")
            for detail in error.errors()[:_PROBLEMS_SHOWN]
        ]
        if (more := error.error_count() - _PROBLEMS_SHOWN) > 0:
            problems.append(f"and {more:,} more")
        raise InputError(*(secrets.mask(f"{file}: {problem}") for problem in problems)) from None


def write_template() -> Path:
    """Put a `ralph.toml` in this folder, with every setting commented out."""
    file = Path.cwd() / workspace.CONFIG_NAME
    write_atomically(file, files(__package__).joinpath(workspace.CONFIG_NAME).read_bytes())
    return file


def from_options[SectionT: Section](section: type[SectionT], **options: object) -> SectionT:
    """Settings that came as flags or keyword arguments."""
    try:
        return section.model_validate(options)
    except ValidationError as error:
        raise OptionError(*validation.problems(error)) from None


def _suggestion(place: tuple[str | int, ...]) -> str:
    """The nearest key: in the same table if one is close, else wherever the very name belongs."""
    schema = Config.model_json_schema()
    known = _keys(schema, schema["$defs"], ())
    name = str(place[-1]).lower().replace("-", "_")
    if secrets.names_secret(name):
        return "; keep keys out of this file, and name their variable in api_key_env"
    siblings = [key[-1] for key in known if _same_table(key, place)]
    if elsewhere := [key for key in known if key[-1] == name and name not in siblings]:
        return f"; did you mean {jsontext.path(elsewhere[0])}?"
    if nearest := get_close_matches(name, siblings, n=1, cutoff=0.5):
        return f"; did you mean {nearest[0]}?"
    return f"; the keys here are {', '.join(siblings)}"


def _keys(node: Any, definitions: Any, place: tuple[str, ...]) -> list[tuple[str, ...]]:
    node = node.get("anyOf", [node])[0]
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    members = dict(node.get("properties", {}))
    if isinstance(repeated := node.get("additionalProperties") or node.get("items"), dict):
        members["NAME"] = repeated
    return [
        key
        for name, member in members.items()
        for key in [(*place, name), *_keys(member, definitions, (*place, name))]
    ]


def _same_table(key: tuple[str, ...], place: tuple[str | int, ...]) -> bool:
    steps = zip(key[:-1], place[:-1], strict=False)
    return len(key) == len(place) and all(known in ("NAME", given) for known, given in steps)
