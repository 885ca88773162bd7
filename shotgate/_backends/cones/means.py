"""The expectations of products of Paulis at the end of a fixed circuit, with the cost known before it is spent."""

import functools
import operator
from collections.abc import Callable, Hashable, Sequence

from shotgate import _cost_model as cost_model
from shotgate._backends.base import Declined
from shotgate._backends.cones.contracting import FITTING_TENSOR, Contraction
from shotgate._backends.cones.kets import ket_network
from shotgate._backends.cones.transfers import PRODUCTS, transfer_network, transfer_steps
from shotgate._circuit.fixed import FixedCircuit
from shotgate._model.noise import PauliNoise
from shotgate._quantum.pauli_strings import PauliString, sign_of
from shotgate._quantum.rotations import Rotation, RotationForm, from_zeros, in_light_cone, rotations_of

_NO_NOISE = PauliNoise()
# Many products on a circuit this narrow share one network, since their cones are much the same.
_FEW_QUBITS, _MANY_PRODUCTS = 16, 16
# Planning a large network takes long, so its last this many steps are planned first, and then twice as many.
_FIRST_PART = 200
# So cheap that no other network is worth building.
_CHEAP = 0.5


class ConeMeans:
    """Answers for one circuit after another, within one allowance for each. Equal cones are contracted once."""

    def __init__(self, noise: PauliNoise | None, allowance: float) -> None:
        self._noise, self._allowance = noise, allowance
        self._known: dict[Hashable, float] = {}
        # The modelled seconds that the last call took.
        self.spent = 0.0

    def of(self, circuit: FixedCircuit, strings: Sequence[PauliString]) -> list[float]:
        """Each product's expectation, from all 0s. Raises Declined, before contracting any, if they cost too much."""
        self.spent = cost_model.CONE_OPERATION * len(circuit.operations)
        if self._noise is None:
            return self._ideal(circuit, strings)
        together = circuit.width <= _FEW_QUBITS and len(strings) >= _MANY_PRODUCTS
        groups = [strings] if together else [[string] for string in strings]
        plans = [self._paid(self._by_transfers(circuit, group)) for group in groups]
        return [float(mean) for plan in plans for mean in plan.value()]

    def _ideal(self, circuit: FixedCircuit, strings: Sequence[PauliString]) -> list[float]:
        form, keys, plans = RotationForm(circuit.width, rotations_of(circuit.operations)), [], {}
        rotations = list(from_zeros(form.rotations))
        turned = functools.reduce(operator.or_, (rotation.x for rotation in rotations), 0)
        for string in strings:
            pulled = form.frame.pulled_back(string)
            # X on a qubit that stays at 0 has a mean of 0, as for the fair results of a teleportation.
            cone = [] if pulled[0] & ~turned else in_light_cone(rotations, pulled)
            keys.append(key := (pulled, *(rotation[:3] for rotation in cone)))
            if not cone:
                self._known[key] = 0.0 if pulled[0] else float(sign_of(pulled))
            elif key not in self._known and key not in plans:
                plans[key] = self._paid(self._cheapest(cone, pulled, circuit, string))
        self._known |= {key: float(plan.value()[0]) for key, plan in plans.items()}
        return [self._known[key] for key in keys]

    def _cheapest(
        self, cone: Sequence[Rotation], pulled: PauliString, circuit: FixedCircuit, string: PauliString
    ) -> Contraction:
        """Pushing Clifford gates out can spread a rotation widely, and the gates as they are may then do better."""
        weights = [(rotation.x | rotation.z).bit_count() for rotation in cone]
        # A rotation takes a tensor for each of its qubits, and planning for too many of those takes gigabytes.
        first_part = max(1, _FIRST_PART // max(1, sum(weights) // (2 * len(cone))))
        plan = self._planned(cone, lambda part: Contraction(ket_network(part, pulled)), first_part)
        if plan.cost > _CHEAP and max(weights) > 2:
            return min(plan, self._by_transfers(circuit, [string]), key=lambda contraction: contraction.cost)
        return plan

    def _by_transfers(self, circuit: FixedCircuit, strings: Sequence[PauliString]) -> Contraction:
        steps = transfer_steps(circuit, strings, self._noise or _NO_NOISE)
        self.spent += cost_model.CONE_OPERATION * len(circuit.operations)
        return self._planned(steps, lambda part: Contraction(transfer_network(part, strings), PRODUCTS))

    def _planned[Step](
        self, steps: Sequence[Step], planning: Callable[[Sequence[Step]], Contraction], size: int = _FIRST_PART
    ) -> Contraction:
        """The plan for all the steps; or for their last `size` or more, if those alone are out of reach."""
        while 2 * size < len(steps):
            if (part := planning(steps[-size:])).is_hopeless(self._allowance):
                return part
            size *= 2
        self.spent += cost_model.CONE_TENSOR * len(steps)
        plan = planning(steps)
        plan.improve(self._allowance - self.spent)
        return plan

    def _paid(self, plan: Contraction) -> Contraction:
        self.spent += plan.cost + plan.searching
        if self.spent <= self._allowance and plan.fits_in_memory:
            return plan
        if plan.cost > self._allowance or not plan.fits_in_memory:
            size = f"a tensor of at least 2^{plan.largest} entries, where about 2^{FITTING_TENSOR} would fit"
            raise Declined(f"a light cone is too large to contract: it takes {size}")
        raise Declined(
            f"its terms' light cones together take over {self._allowance:g} modelled seconds, and fewer would fit"
        )
