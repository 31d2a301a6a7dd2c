"""Compiling a step changes the last bits of sums and elementary functions, and nothing else."""

import pytest

from tests.tiers.comparing import differences, needed_nodes
from tests.tiers.hunt import simplifier_on
from tests.tiers.programs import NAMES, generate
from tests.tiers.recipes import ops_with_both_tiers

PARTS = 10


def test_every_op_with_both_tiers_is_in_some_program():
    used = {node.type for seed in range(3 * len(NAMES)) for node in needed_nodes(generate(seed).outputs)}
    assert ops_with_both_tiers() - used == set()


@pytest.mark.parametrize("part", range(PARTS))
def test_tiers_agree(part):
    found = {seed: differences(generate(seed)) for seed in range(part, len(NAMES), PARTS)}
    assert {seed: lines for seed, lines in found.items() if lines} == {}


def test_the_simplifier_would_be_found_out():
    with simplifier_on():
        assert any(differences(generate(seed)) for seed in range(len(NAMES)))
