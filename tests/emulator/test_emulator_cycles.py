import numpy as np
import pytest

DTCM, SRAM, FLASH, ART = 0x2000_4000, 0x2002_0000, 0x0804_0000, 0x0024_0000
# in[0]: the first address, in[1]: the step, in[2]: accesses in a pass, in[3]: passes.
SWEEP = """
int model_invoke(void) {
    const int first = in[0], step = in[1], count = in[2];
    for (int pass = in[3]; pass; pass--)
        for (int address = first, left = count; left; left--, address += step) %s;
    return 0;
}
"""
READ, WRITE = "(void)*(volatile int *)address", "*(volatile int *)address = 0"
GATED = """
LAYER spin(int count) { __asm__ volatile("1: subs.w %0, %0, #1; add r1, r1, #1; bne 1b" : "+r"(count) :: "r1", "cc"); }
LAYER model_layer_2(void) { spin(3000); }
LAYER model_layer_0(void) { spin(1000); out[0] = 1; }
LAYER model_layer_1(void) { spin(in[1]); }
int model_invoke(void) { model_layer_0(); if (in[0]) model_layer_1(); model_layer_2(); return 0; }
"""


def run(device, *words):
    return device.run([np.array(words, np.int32)])


def stalls(emulate, access, first, *sweep):
    """The cycles that a sweep costs beyond the same sweep in DTCM. Each gets an emulator, as they share a path."""
    there, in_dtcm = (run(emulate(SWEEP % access), address, *sweep).cycles for address in (first, DTCM))
    return there - in_dtcm


@pytest.mark.parametrize(
    ("access", "first", "step", "count", "passes", "expected"),
    [
        pytest.param(READ, SRAM, 4, 800, 5, 100 * 12, id="what fits the data cache misses once"),
        pytest.param(READ, SRAM, 32, 256, 3, 3 * 256 * 12, id="twice the data cache always misses"),
        pytest.param(READ, SRAM, 1024, 4, 50, 4 * 12, id="a set holds four lines"),
        pytest.param(READ, SRAM, 1024, 5, 50, 250 * 12, id="a fifth line thrashes the set"),
        pytest.param(WRITE, SRAM, 32, 200, 1, 200 * 12 + 72 * 4, id="evicted dirty lines are written back"),
        pytest.param(READ, FLASH, 32, 100, 2, 100 * 14, id="flash is slower than SRAM"),
        pytest.param(READ, ART, 512, 64, 3, 64 * 8, id="ART holds any 64 lines"),
        pytest.param(READ, ART, 32, 65, 3, 3 * 65 * 8, id="ART holds no more"),
        pytest.param(READ, DTCM + 1, 4, 100, 1, 100 * 3, id="unaligned words cost extra"),
    ],
)
def test_memory_stalls(emulate, access, first, step, count, passes, expected):
    assert stalls(emulate, access, first, step, count, passes) == expected


def test_a_layer_includes_what_it_calls(emulate):
    inference = run(emulate(GATED), 1, 2000, 0, 0)
    assert inference.layer_cycles == pytest.approx([2000, 4000, 6000], abs=100)
    assert 0 < inference.cycles - sum(inference.layer_cycles) < 150


def test_each_run_pays_for_its_own_path(emulate):
    device = emulate(GATED)
    inputs = [(1, 2000), (0, 2000), (1, 2001), (1, 2000)]
    taken, skipped, longer, again = (run(device, *pair, 0, 0) for pair in inputs)
    assert skipped.layer_cycles[1] == 0
    assert taken.cycles - skipped.cycles == pytest.approx(4000, abs=100)
    assert longer.cycles == taken.cycles + 2
    assert (again.cycles, again.layer_cycles) == (taken.cycles, taken.layer_cycles)


def test_erratic_branches_cost_more_than_steady_ones(emulate):
    device = emulate("""
    int model_invoke(void) {
        int bits = in[0];
        __asm__ volatile("mov r1, #1000; 1: rors %0, %0, #1; bmi 2f; b 3f; 2: b 3f; 3: subs r1, #1; bne 1b"
                         : "+r"(bits) :: "r1", "cc");
        return 0;
    }""")
    steady, alternating = (run(device, bits, 0, 0, 0).cycles for bits in (0, 0x5555_5555))
    assert 500 * 6 - 50 <= alternating - steady <= 1000 * 6 + 50
