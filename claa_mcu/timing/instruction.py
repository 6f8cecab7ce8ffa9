"""One line of Thumb-2 assembly, decoded into what the pipeline model needs to know."""

import re
from dataclasses import dataclass
from functools import lru_cache

from claa_mcu.timing.forms import COMPARISONS, FORMS, MULTIPLIER, SHIFTED_FORMS, Form

_CONDITIONS = "eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le"
# Shortest name first, so that `bls` is a conditional branch and not a `bl` that sets flags.
_MNEMONIC = re.compile(rf"({'|'.join(sorted(FORMS, key=len))})(?:(?<=^it)[te]*|(s)?({_CONDITIONS})?)(?:\..*)?")
_REGISTER = re.compile(r"(?<![\w.%])(?:[rsd]\d+|sb|sl|fp|ip|sp|lr|pc)\b")
_RANGE = re.compile(r"([rsd])(\d+)\s*-\s*[rsd](\d+)")
_SHIFT = re.compile(r",\s*(?:lsl|lsr|asr|ror|rrx)\b")
_ALIASES = {"sb": "r9", "sl": "r10", "fp": "r11", "ip": "r12", "r13": "sp", "r14": "lr", "r15": "pc"}
_LEAD = {"r": 0, "m": 0, "f": 0, "e": 1, "l": -1, "a": -1}
_READS_FLAGS = ("adc", "sbc", "rrx", "sel", "it")
_WRITES_FLAGS = (*COMPARISONS.split(), "vmrs")
_WRITES_GE = re.compile(r"[su](?:add8|add16|sub8|sub16|asx|sax)")
# The flag-setting instructions that have a 16-bit encoding.
_NARROW = re.compile(
    r"""(?:add|sub)s\ r[0-7],(?:r[0-7],)?(?:r[0-7]|\#[0-7])
    | (?:add|sub|mov)s\ (r[0-7]),(?:\1,)?\#(?:0x[\da-f]{1,2}|1?\d?\d|2[0-4]\d|25[0-5])
    | (?:lsl|lsr|asr)s\ r[0-7],(?:r[0-7],)?\#\w+
    | (?:lsl|lsr|asr|ror|and|orr|eor|bic|mvn|adc|sbc|neg|mul)s\ (r[0-7]),(?:\2,)?r[0-7](?:,\2)?
    | rsbs\ r[0-7],r[0-7],\#0""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Instruction:
    """`reads` and `writes` hold r0-r12, sp, lr, pc, FPU registers and "flags", which stands for NZCV and GE alike."""

    text: str
    mnemonic: str
    """Without its condition, S and width suffixes."""
    form: Form
    reads: frozenset[str]
    writes: frozenset[str]
    operands: tuple[tuple[str, int], ...]
    """Each register that it waits for, and how many cycles early it needs the value."""
    unforwarded: tuple[str, ...]
    """Operands that it needs a cycle early if they come straight from a word load."""
    results: tuple[str, ...]
    """What it writes after `form.latency` cycles. A written-back base is not among them: it is ready at once."""
    drains: bool
    """Whether it waits until every earlier result is written."""
    extra_cycles: int
    """How long it holds up the pipeline after its own cycle."""
    is_load: bool
    is_store: bool
    is_multiply: bool


@lru_cache(maxsize=1 << 16)
def decode(text: str) -> Instruction:
    """Decode unified assembly, as capstone prints it or as people write it. Raises ValueError on an unknown name."""
    name, arguments = [*text.lower().split("@")[0].split(maxsplit=1), ""][:2]
    spelling = _MNEMONIC.fullmatch(name)
    if spelling is None:
        raise ValueError(f"the timing model does not know the instruction `{text}`")
    mnemonic, sets_flags, condition = spelling.groups()
    is_load = mnemonic.removeprefix("v").startswith(("ld", "pop"))
    is_store = mnemonic.removeprefix("v").startswith(("st", "push"))

    plain, _, address = arguments.partition("[")
    plain, _, listed = plain.partition("{")
    form = SHIFTED_FORMS[mnemonic] if mnemonic in SHIFTED_FORMS and _SHIFT.search(plain) else FORMS[mnemonic]
    registers = ["sp"] if mnemonic.endswith(("push", "pop")) else _registers(plain)
    if form.roles == "wrr" and plain.count(",") == 1 and not mnemonic.startswith("v"):
        registers.insert(0, registers[0])  # `add r0, r1` stands for `add r0, r0, r1`
    if mnemonic in ("ldrd", "strd") and len(registers) == 1:
        registers.append(f"r{int(registers[0][1:]) + 1}")

    moved = _registers(_RANGE.sub(_spell_out, listed))
    uses = [*zip(registers, form.roles, strict=False), *((register, "e") for register in _registers(address))]
    uses += [(register, "w" if is_load else "r") for register in moved]
    if condition or mnemonic in _READS_FLAGS:
        uses.append(("flags", "r"))
    if sets_flags or mnemonic in _WRITES_FLAGS:
        uses.append(("flags", "w"))
    if mnemonic in ("bl", "blx"):
        uses.append(("lr", "w"))

    results = tuple(register for register, role in uses if role in "wma")
    operands = tuple((register, _LEAD[role]) for register, role in uses if role != "w")
    writes = set(results)
    if _WRITES_GE.fullmatch(mnemonic):
        writes.add("flags")
    writes_back = "!" in arguments or "]," in address.replace(" ", "") or mnemonic.endswith(("push", "pop"))
    if writes_back:
        writes.add((_registers(address) or registers)[0])
    reads = {register for register, _ in operands}
    words = sum(2 if register.startswith("d") else 1 for register in moved)
    return Instruction(
        text=text,
        mnemonic=mnemonic,
        form=form,
        # An instruction that may not run leaves the old value in place, so it depends on that too.
        reads=frozenset(reads | writes if condition else reads),
        writes=frozenset(writes),
        operands=operands,
        unforwarded=tuple(register for register, role in uses if role == "f"),
        results=results,
        drains=bool((writes_back and moved) or _NARROW.fullmatch(f"{name} {arguments.replace(' ', '')}")),
        extra_cycles=max(words - 1, 0) // 2,
        is_load=is_load,
        is_store=is_store,
        is_multiply=form.units == MULTIPLIER,
    )


def _registers(text: str) -> list[str]:
    return [_ALIASES.get(name, name) for name in _REGISTER.findall(text)]


def _spell_out(span: re.Match[str]) -> str:
    return ",".join(f"{span[1]}{number}" for number in range(int(span[2]), int(span[3]) + 1))
