"""The noise models that an experiment can run under."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class PauliNoise:
    """Selene's depolarizing model: the chance of an error on each native operation."""

    p_1q: float = 0.0
    p_2q: float = 0.0
    p_meas: float = 0.0
    p_init: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Leakage:
    """Selene's simple leakage model."""

    p_leak: float
    # The chance that a leaked qubit reads as 1.
    leak_measurement_bias: float = 0.5


@dataclass(frozen=True, kw_only=True)
class PluginNoise:
    """Any other Selene error model, as the emulator loads it. Only Selene can sample it."""

    library: str
    arguments: tuple[str, ...]
    library_folders: tuple[str, ...] = ()


type NoiseModel = PauliNoise | Leakage | PluginNoise
