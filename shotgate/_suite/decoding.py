"""Reading the setting `decode`."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, PlainValidator

from shotgate._checks.specifications import read_specification
from shotgate._checks.validation import validated
from shotgate._checks.values import Name, Strict
from shotgate._errors import ShotgateError
from shotgate._model.subject import Specification


class SinterDecoding(Strict):
    """One of sinter's decoders, built from the program's own circuit and the test's noise. It adds `logical`."""

    name: Name = Field(alias="with")
    """Such as pymatching."""
    detectors: Name
    """The tag whose bits are the detectors."""
    observables: Name
    """The tag whose bits are to be corrected."""


def _decode(value: Any) -> Specification | SinterDecoding | None:
    if value is None or isinstance(value, SinterDecoding | Specification):
        return value
    if isinstance(value, Mapping):
        decoding = validated(SinterDecoding, value)
        if decoding.detectors == decoding.observables:
            message = "A decoder that was told the observables would never be wrong."
            raise ShotgateError(message, help="Report the detectors under a tag of their own.", field=("observables",))
        return decoding
    if callable(value) or (isinstance(value, str) and ":" in value):
        return read_specification(value)
    hint = "Write file.py:function, or {with: pymatching, detectors: TAG, observables: TAG}."
    raise ShotgateError("`decode` names a function, or one of sinter's decoders with its tags.", help=hint)


Decode = Annotated[
    Specification | SinterDecoding | None, PlainValidator(_decode, json_schema_input_type=SinterDecoding | str | None)
]
