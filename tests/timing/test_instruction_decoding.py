import pytest

from claa_mcu.timing.instruction import decode


@pytest.mark.parametrize(
    ("text", "reads", "writes"),
    [
        ("smlad sb, sl, fp, ip", "r10 r11 r12", "r9"),
        ("SMLAD R0,R1,R2,R0 @ adds r5", "r0 r1 r2", "r0"),
        ("smlal r0, r1, r2, r3", "r0 r1 r2 r3", "r0 r1"),
        ("add r0, r1", "r0 r1", "r0"),
        ("subs r0, #1", "r0", "r0 flags"),
        ("add.w r0, r1, r2, lsl #2", "r1 r2", "r0"),
        ("adc r0, r1, r2", "r1 r2 flags", "r0"),
        ("movw r3, #0x1234", "", "r3"),
        ("movt r3, #0x1234", "r3", "r3"),
        ("movlt r0, #0", "r0 flags", "r0"),
        ("ssat r0, #8, r1, asr #3", "r1", "r0"),
        ("ssub8 r0, r1, r2", "r1 r2", "r0 flags"),
        ("sel r0, r1, r2", "r1 r2 flags", "r0"),
        ("ldr r0, [r1, r2, lsl #2]", "r1 r2", "r0"),
        ("ldrsb r0, [r1], #1", "r1", "r0 r1"),
        ("ldrhs r0, [r1]", "r0 r1 flags", "r0"),
        ("ldrd r0, r1, [r2, #8]!", "r2", "r0 r1 r2"),
        ("ldrd r4, [sp]", "sp", "r4 r5"),
        ("strb r0, [lr], #1", "r0 lr", "lr"),
        ("ldm r0!, {r4-r6}", "r0", "r0 r4 r5 r6"),
        ("push {r4, lr}", "r4 lr sp", "sp"),
        ("pop.w {r4, pc}", "sp", "r4 pc sp"),
        ("bls 1b", "flags", ""),
        ("bl #0x100", "", "lr"),
        ("itte ne", "flags", ""),
        ("vmov r0, s3", "s3", "r0"),
    ],
)
def test_registers(text, reads, writes):
    instruction = decode(text)
    assert (instruction.reads, instruction.writes) == (set(reads.split()), set(writes.split()))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("ldrd r0, r1, [r2]", 0),
        ("pop {r4}", 0),
        ("strh r0, [r1]", 1),
        ("smmlar r0, r1, r2, r3", 2),
        ("sxtb16 r0, r1", 3),
    ],
)
def test_kinds(text, kind):
    instruction = decode(text)
    assert [instruction.is_load, instruction.is_store, instruction.is_multiply] == [kind == index for index in range(3)]


def test_an_unknown_mnemonic_is_named():
    with pytest.raises(ValueError, match="frobnicate"):
        decode("frobnicate r0")
