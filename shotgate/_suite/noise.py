"""Noise models and their presets."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from pydantic import PlainValidator

from shotgate._checks.validation import validated
from shotgate._checks.values import NonNegative, Probability, Strict, suggestion
from shotgate._errors import ShotgateError
from shotgate._model.noise import Leakage, NoiseModel, PauliNoise, PluginNoise


class DepolarizingRates(Strict):
    """The chance of an error on each native operation. A rate that is left out is 0."""

    p_1q: Probability = 0.0
    p_2q: Probability = 0.0
    p_meas: Probability = 0.0
    p_init: Probability = 0.0


class LeakageRates(Strict):
    """Selene's simple leakage model."""

    p_leak: Probability
    leak_measurement_bias: Probability = 0.5
    """The chance that a leaked qubit reads as 1."""


class ScaledPreset(Strict):
    """A preset's rates, multiplied."""

    preset: str
    scale: NonNegative = 1.0


@dataclass(frozen=True)
class NamedNoise:
    """An error model that a suite names as file.py:name. It is looked up where programs run."""

    name: str


DEFAULT_NOISE = PauliNoise(p_1q=0.001, p_2q=0.005, p_meas=0.003, p_init=0.001)
# Average infidelities r from arXiv:2511.05465. On d levels a Pauli error has probability r(d+1)/d.
# Preparation and measurement were published as one figure, which is split evenly.
HELIOS = PauliNoise(p_1q=3.75e-5, p_2q=9.875e-4, p_meas=2.4e-4, p_init=2.4e-4)
PRESETS: dict[str, PauliNoise | Leakage] = {
    "default": DEFAULT_NOISE,
    "helios": HELIOS,
    "leakage": Leakage(p_leak=0.001),
}
_ERROR_MODEL = ("selene_core", "ErrorModel")


def plugin_noise(model: Any) -> PluginNoise | None:
    """What Selene needs to load this error model, or None if it isn't one."""
    # By name, so that reading a suite doesn't import Selene.
    if not any((base.__module__.split(".")[0], base.__name__) == _ERROR_MODEL for base in type(model).__mro__):
        return None
    folders = tuple(map(str, model.library_search_dirs))
    return PluginNoise(library=str(model.library_file), arguments=tuple(model.get_init_args()), library_folders=folders)


def _scaled(written: ScaledPreset) -> NoiseModel:
    if (preset := PRESETS.get(written.preset.lower())) is None:
        hint = suggestion(written.preset, PRESETS, "presets")
        raise ShotgateError(f"There is no preset `{written.preset}`.", help=hint, field=("preset",))
    # To twelve figures, so that 3 times 0.001 is the 0.003 that a suite could write.
    rates = {key: float(f"{rate * written.scale:.12g}") for key, rate in asdict(preset).items() if key.startswith("p_")}
    for key, rate in rates.items():
        if rate > 1:
            most = 1 / max(getattr(preset, name) for name in rates)
            raise ShotgateError(
                f"A scale of {written.scale:g} takes {key} to {rate:g}, and no rate can be above 1.",
                help=f"Use a scale of at most {int(most):,}.",
                field=("scale",),
            )
    return type(preset)(**asdict(preset) | rates)


def _noise(value: Any) -> NoiseModel | NamedNoise | None:
    if isinstance(value, PauliNoise | Leakage | PluginNoise | NamedNoise):
        return value
    if model := plugin_noise(value):
        return model
    if isinstance(value, str) and ":" in value:
        return NamedNoise(str(value))
    if isinstance(value, Mapping) and not value.keys().isdisjoint(ScaledPreset.model_fields):
        return _scaled(validated(ScaledPreset, value))
    if isinstance(value, Mapping) and value:
        leaky = not value.keys().isdisjoint(LeakageRates.model_fields)
        if leaky and not value.keys().isdisjoint(DepolarizingRates.model_fields):
            raise ShotgateError("Selene can't combine leakage with depolarizing noise.", help="Use two tests.")
        if leaky:
            return Leakage(**validated(LeakageRates, value).model_dump())
        return PauliNoise(**validated(DepolarizingRates, value).model_dump())
    word = str(value).lower()
    if word in ("false", "no", "off"):
        return None
    if word in ("true", "yes", "on"):
        return DEFAULT_NOISE
    if word not in PRESETS:
        raise ShotgateError(
            "`noise` is a mapping of rates, a preset's name, file.py:name, or `false`.",
            help=suggestion(word, [*PRESETS, "false"]),
        )
    return PRESETS[word]


Noise = Annotated[
    NoiseModel | NamedNoise | None,
    PlainValidator(_noise, json_schema_input_type=DepolarizingRates | LeakageRates | ScaledPreset | bool | str),
]
