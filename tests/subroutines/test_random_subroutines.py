"""Verdicts on seeded random subroutines that measure, against matrices that are multiplied out here."""

import numpy as np
import pytest

from tests.oracle.random_subroutines import X, Y, Z, subroutine
from tests.subroutines.switching import CLEAN, choosing, judged, switched


@pytest.mark.contract
def test_verdicts_agree_with_matrices(project):
    cases = [subroutine(seed, broken) for seed in range(6) for broken in (False, True)]
    source = switched("a: qubit, b: qubit, c: qubit", [body for body, _, _ in cases])

    def compare(build):
        verdicts = []
        for index, (_, operators, dirty) in enumerate(cases):
            chosen, intended = choosing(build, index, inputs={}), cases[index // 2 * 2][1][0]
            intended = intended / np.linalg.norm(intended[:, 0])
            is_right = all(np.allclose(each, np.vdot(intended, each) / 8 * intended) for each in operators)
            columns = [each[:, 0] for each in operators if np.abs(each[:, 0]).max() > 1e-9]
            prepares = all(np.allclose(each, np.vdot(intended[:, 0], each) * intended[:, 0]) for each in columns)
            mean = sum(
                np.vdot(each, np.kron(np.kron(X, Y), Z) @ each + 2 * each * np.repeat([1, -1], 4)) for each in columns
            )
            checks = [{"type": "unitary", "expected": intended}, {"type": "state", "expected": intended[:, 0]}, CLEAN]
            found = [judged(chosen, each, explain=False).verdict == "pass" for each in checks]
            assert found == [is_right, prepares, not dirty], index
            energy = judged(chosen, {"type": "observable", "terms": {"XYZ": 1, "ZII": 2}, "min": 0})
            assert abs(energy.quantity.value - mean) < 1e-9
            verdicts.append(found)
        return verdicts

    verdicts = project.in_worker(source, {"assertions": [CLEAN]}, compare)
    assert [set(column) for column in zip(*verdicts, strict=True)] == [{True, False}] * 3
