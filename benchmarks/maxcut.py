"""Three rounds of QAOA for MaxCut, on a random graph in which each node has three edges."""

import networkx
from guppylang import guppy
from guppylang.std.angles import angle
from guppylang.std.builtins import array, comptime, output
from guppylang.std.qsystem import zz_phase
from guppylang.std.quantum import collect_measurements, h, measure_array, qubit, rx

ROUNDS = [(-0.134, 0.388), (-0.254, 0.292), (-0.298, 0.15)]


def graph(n):
    return sorted(networkx.random_regular_graph(3, n, seed=1).edges)


def cost(n: int):
    terms = {"".join("Z" if node in edge else "I" for node in range(n)): -0.5 for edge in graph(n)}
    return terms | {"I" * n: len(terms) / 2}


def main(n: int, p: int):
    edges, rounds = graph(n), ROUNDS[:p]

    @guppy
    def program() -> None:
        nodes = array(qubit() for _ in range(comptime(n)))
        for node in range(comptime(n)):
            h(nodes[node])
        for phase, mixing in comptime(rounds):
            for first, second in comptime(edges):
                zz_phase(nodes[first], nodes[second], angle(phase))
            for node in range(comptime(n)):
                rx(nodes[node], angle(mixing))
        output("side", collect_measurements(measure_array(nodes)))

    return program
