import random
import re

import pytest

from claa_mcu.timing.instruction import decode
from claa_mcu.timing.pipeline import Pipeline, loop_cycles

SHAPES = [
    *("ldr R, [R]", "ldrsb R, [R, #1]", "ldrd r0, r1, [R]", "str R, [R]", "pop {r0, r1, r2}", "subs R, #1", "bne 1b"),
    *("smlad R, R, R, R", "sxtb16 R, R", "pkhbt R, R, R, lsl #16", "ssat R, #8, R", "add R, R, R, lsl #1", "mov R, R"),
]


@pytest.mark.parametrize(
    ("code", "cycles"),
    [
        ("add r0, r1, r2; add r3, r1, r2; add r4, r1, r2", [0, 0, 1]),
        ("add r0, r1, r2; add r3, r0, r2", [0, 1]),
        ("add r0, r1, r2; ldr r3, [r0]", [0, 2]),
        ("ldr r0, [r1], #4; smlad r2, r3, r4, r2", [0, 0]),
        ("smlad r2, r3, r4, r2; ldr r0, [r1]", [0, 1]),
        ("ldrsb r0, [r1]; mul r2, r0, r0", [0, 2]),
        ("smlad r0, r1, r2, r0; smlad r0, r1, r2, r0; smlad r3, r0, r2, r3", [0, 1, 3]),
        ("mov r0, r1; sxtb16 r2, r3; mov r4, r1", [0, 1, 1]),
        ("mov r0, r1; ldrd r2, r3, [r1]; mov r4, r1", [0, 1, 2]),
        ("lsl r0, r1, #1; asr r2, r1, #1", [0, 1]),
        ("ldr r0, [r1]; add r2, r0, r3, lsl #1", [0, 2]),
        ("mov r0, r1; add r2, r0, r3, lsl #1", [0, 1]),
        ("ssat r0, #8, r1, asr #2; strb r0, [r2]", [0, 1]),
        ("mla r0, r1, r2, r3; str r4, [r5]", [0, 1]),
        ("mla r0, r1, r2, r3; subs r4, #1", [0, 2]),
        ("mla r0, r1, r2, r3; subs.w r4, r4, #1", [0, 1]),
        ("ldm r0, {r1-r6}; mov r7, r0", [0, 3]),
    ],
)
def test_issue_cycles(code, cycles):
    pipeline = Pipeline()
    assert [pipeline.issue(decode(line)) for line in code.split(";")] == cycles


def test_a_widening_loop_reaches_one_multiply_a_cycle():
    body = "ldr r0, [r8], #4; smlad r4, r2, r3, r4; sxtb16 r1, r0; smlad r5, r2, r3, r5"
    assert loop_cycles([decode(line) for line in body.split(";")]) == 2


@pytest.mark.parametrize("seed", range(20))
def test_earliest_foretells_issue_and_changes_nothing(seed):
    chance = random.Random(seed)
    code = [decode(re.sub("R", lambda _: f"r{chance.randrange(6)}", shape)) for shape in chance.choices(SHAPES, k=100)]
    asked, unasked = Pipeline(), Pipeline()
    cycles = []
    for instruction in code:
        foretold = asked.earliest(instruction)
        asked.earliest(chance.choice(code))
        assert foretold == asked.issue(instruction) == unasked.issue(instruction)
        cycles.append(foretold)
    assert cycles == sorted(cycles)
    assert max(map(cycles.count, cycles)) <= 2
