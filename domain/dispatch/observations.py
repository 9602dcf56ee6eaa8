"""What a critic said about a corpus, as a file, so that paid answers can be scored again."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Self

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from .. import jsontext, secrets, validation
from ..errors import InputError
from .calibration import Observation, Provenance
from .contracts import Verdict
from .corpus import MAX_CASES, MAX_VALUES, Corpus


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    case_id: str
    stratum: str
    verdict: Verdict | None = None
    error: str | None = None

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if (self.verdict is None) == (self.error is None):
            raise ValueError("needs either a verdict or an error")
        return self


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    provenance: Provenance
    observations: Annotated[list[_Entry], Field(max_length=MAX_CASES)]


def to_bytes(corpus: Corpus, provenance: Provenance, seen: Mapping[str, Observation]) -> bytes:
    entries = [
        {"case_id": case.case_id, "stratum": case.stratum}
        | ({"error": said} if isinstance(said, str) else {"verdict": said.model_dump()})
        for case in corpus.cases
        if (said := seen.get(case.case_id)) is not None
    ]
    document = {"provenance": provenance, "observations": entries}
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def read(data: bytes, name: str, corpus: Corpus) -> tuple[Provenance, dict[str, Observation]]:
    """Read the file called `name`, which must be about the cases of `corpus`."""
    try:
        document = jsontext.parse(data)
        if jsontext.has_more_values(document, MAX_VALUES):
            raise InputError(f"{name}: it has more than {MAX_VALUES:,} values")
        jsontext.canonical(document)  # Refuses what could be read but never reported.
        file = _File.model_validate(document)
    except jsontext.JsonError as error:
        raise InputError(secrets.mask(f"{name}: {error}")) from None
    except ValidationError as error:
        problem = validation.problems(error)[0]
        raise InputError(f"{name}: {problem}; name a file saved by `calibrate --out`") from None
    if file.provenance.corpus_sha256 != corpus.digest():
        raise InputError(f"{name} is about other cases; name the corpus it came from with --corpus")
    for case_id, uses in Counter(entry.case_id for entry in file.observations).most_common(1):
        if uses > 1:
            raise InputError(f"{name}: case {case_id!r} has {uses} observations; keep one")
    return file.provenance, {e.case_id: e.verdict or e.error or "" for e in file.observations}
