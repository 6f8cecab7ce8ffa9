"""What each Thumb-2 mnemonic asks of the Cortex-M7's pipeline."""

from dataclasses import dataclass

# Units that serve one instruction a cycle. ALUs and load ports come in pairs, so they never limit dual issue.
MULTIPLIER, SHIFTER, STORE_PORT, BRANCH_UNIT, FPU = (1 << bit for bit in range(5))


@dataclass(frozen=True)
class Form:
    """`roles` has a letter for each register operand outside brackets and braces, in order.

    w: written. r: read. e: read a cycle early. l: read a cycle late. f: read early only if a word load made it.
    m: read and written. a: read late and written.
    """

    roles: str
    latency: int = 1
    units: int = 0
    first_slot: bool = False
    alone: bool = False


def _named(names: str, form: Form) -> dict[str, Form]:
    return dict.fromkeys(names.split(), form)


def _spelled(prefixes: str, suffixes: str) -> str:
    return " ".join(prefix + suffix for prefix in prefixes.split() for suffix in suffixes.split())


_LANES = "add16 add8 sub16 sub8 asx sax"
_HALVES = "bb bt tb tt"
_ARITHMETIC = "add adc sub sbc rsb bic eor orr orn"
COMPARISONS = "cmp cmn tst teq"

FORMS = {
    **_named(f"{_ARITHMETIC} and addw subw", Form("wrr")),
    **_named("mov mvn movw neg adr", Form("wr")),
    **_named("movt", Form("m")),
    **_named(COMPARISONS, Form("rr")),
    **_named("lsl lsr asr ror", Form("wrr", units=SHIFTER)),
    **_named("rrx", Form("we")),
    **_named("clz", Form("wr", first_slot=True)),
    **_named("bfi bfc", Form("mr", units=SHIFTER, first_slot=True)),
    **_named("sbfx ubfx", Form("we", units=SHIFTER, first_slot=True)),
    **_named("rev rev16 revsh rbit", Form("we", 0, SHIFTER, first_slot=True)),
    **_named(_spelled("sxt uxt", "b h b16"), Form("wr", first_slot=True)),
    **_named(_spelled("sxta uxta", "b h b16") + " pkhbt pkhtb", Form("wre", units=SHIFTER, first_slot=True)),
    **_named(_spelled("s u sh uh", _LANES) + " sel", Form("wrr", first_slot=True)),
    **_named(_spelled("q uq", _LANES) + " qadd qsub usad8", Form("wrr", 2, first_slot=True)),
    **_named("usada8", Form("wrrl", 2, first_slot=True)),
    **_named("qdadd qdsub", Form("wee", 2, SHIFTER, first_slot=True)),
    **_named("ssat usat ssat16 usat16", Form("wr", 2, SHIFTER, first_slot=True)),
    **_named(_spelled("smul", f"{_HALVES} wb wt"), Form("wrr", 2, MULTIPLIER)),
    **_named("mul smmul smmulr smuad smuadx smusd smusdx", Form("wrr", 2, MULTIPLIER)),
    **_named(_spelled("smla", f"{_HALVES} wb wt d dx"), Form("wrrl", 2, MULTIPLIER)),
    **_named("mla mls smlsd smlsdx smmla smmlar smmls smmlsr", Form("wrrl", 2, MULTIPLIER)),
    **_named("smull umull", Form("wwrr", 2, MULTIPLIER)),
    **_named(_spelled("smlal", f"{_HALVES} d dx") + " smlal umlal umaal smlsld smlsldx", Form("aarr", 2, MULTIPLIER)),
    **_named("sdiv udiv", Form("wrr", 7, alone=True)),
    **_named("ldr ldrex pld pli", Form("w")),
    **_named("ldrb ldrh ldrsb ldrsh", Form("w", 2)),
    **_named("ldrd", Form("ww", alone=True)),
    **_named("ldm ldmia ldmdb pop vldmia vldmdb vpop", Form("e", alone=True)),
    **_named("str strb strh", Form("l", 2, STORE_PORT)),
    **_named("strd", Form("ll", 2, STORE_PORT, alone=True)),
    **_named("stm stmia stmdb push vstmia vstmdb vpush", Form("e", 2, STORE_PORT, alone=True)),
    **_named("b bl bx blx cbz cbnz", Form("r", 2, BRANCH_UNIT)),
    **_named("tbb tbh", Form("", alone=True)),
    **_named("it", Form("", 0)),
    **_named("vldr", Form("w")),
    **_named("vstr", Form("l", 1, STORE_PORT)),
    **_named("vmov", Form("wrr", 3)),
    **_named("vcmp vcmpe", Form("rr", 0, FPU)),
    **_named("vmrs vmsr", Form("", alone=True)),
    **_named("vadd vsub vmul vnmul vabs vneg vmaxnm vminnm vseleq vselge vselgt vselvs", Form("wrr", 3, FPU)),
    **_named(_spelled("vcvt vrint", "a n p m r x z b t") + " vcvt", Form("wr", 3, FPU)),
    **_named("vmla vmls vnmla vnmls vfma vfms vfnma vfnms", Form("arr", 6, FPU)),
    **_named("vdiv vsqrt", Form("wrr", 16, FPU)),
    **_named("nop dmb dsb isb cpsid cpsie mrs msr bkpt udf svc wfi wfe sev yield", Form("", 3, alone=True)),
}

# The same mnemonics when the last operand goes through the shifter, as in `add r0, r1, r2, lsl #2`.
SHIFTED_FORMS = {
    **_named(_ARITHMETIC, Form("wfe", units=SHIFTER)),
    **_named(COMPARISONS, Form("fe", units=SHIFTER)),
    **_named("and", Form("wrr", units=SHIFTER)),
    **_named("mov", Form("wrr", units=SHIFTER)),
    **_named("mvn", Form("we", units=SHIFTER)),
}
