"""Noise models and their presets."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainValidator

from shotgate._checks.validation import validated
from shotgate._checks.values import Probability, Strict, suggestion
from shotgate._errors import ShotgateError


class Depolarizing(Strict):
    """The chance of an error on each native operation. A rate that is left out is 0."""

    p_1q: Probability = 0.0
    p_2q: Probability = 0.0
    p_meas: Probability = 0.0
    p_init: Probability = 0.0


class Leakage(Strict):
    """Selene's simple leakage model."""

    p_leak: Probability
    leak_measurement_bias: Probability = 0.5
    """The chance that a leaked qubit reads as 1."""


type NoiseModel = Depolarizing | Leakage

DEFAULT_NOISE = Depolarizing(p_1q=0.001, p_2q=0.005, p_meas=0.003, p_init=0.001)
# Average infidelities r from arXiv:2511.05465. On d levels a Pauli error has probability r(d+1)/d.
# Preparation and measurement were published as one figure, which is split evenly.
HELIOS = Depolarizing(p_1q=3.75e-5, p_2q=9.875e-4, p_meas=2.4e-4, p_init=2.4e-4)
PRESETS: dict[str, NoiseModel] = {"default": DEFAULT_NOISE, "helios": HELIOS, "leakage": Leakage(p_leak=0.001)}


def _noise(value: Any) -> NoiseModel | None:
    if isinstance(value, Depolarizing | Leakage):
        return value
    if isinstance(value, Mapping) and value:
        leaky = not value.keys().isdisjoint(Leakage.model_fields)
        if leaky and not value.keys().isdisjoint(Depolarizing.model_fields):
            raise ShotgateError("Selene can't combine leakage with depolarizing noise.", help="Use two tests.")
        return validated(Leakage, value) if leaky else validated(Depolarizing, value)
    word = str(value).lower()
    if word in ("false", "no", "off"):
        return None
    if word in ("true", "yes", "on"):
        return DEFAULT_NOISE
    if word not in PRESETS:
        raise ShotgateError(
            "`noise` is a mapping of rates, a preset's name, or `false`.", help=suggestion(word, [*PRESETS, "false"])
        )
    return PRESETS[word]


Noise = Annotated[
    Depolarizing | Leakage | None, PlainValidator(_noise, json_schema_input_type=Depolarizing | Leakage | bool | str)
]
