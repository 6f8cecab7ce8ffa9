"""The chains of integer operators behind each decision, from those on which LiteRT and TFLite Micro agree."""

from dataclasses import replace

import numpy as np
from ai_edge_litert.schema_py_generated import TensorType

from claa_mcu.conversion.operators import layer_operator
from claa_mcu.conversion.sequence import OperatorSequence, indices, plain
from claa_mcu.graph.ir import Quantization, Tensor
from claa_mcu.graph.metadata import Q7_8_ONE
from claa_mcu.nn.steps import Step

Q7_8 = Quantization((1 / Q7_8_ONE,), (0,))
_Q0_15 = Quantization((2.0**-15,), (0,))
_COUNT = Quantization((1.0,), (0,))


def alpha_of(sequence: OperatorSequence, controller: Step, context: Tensor) -> Tensor:
    """A dense layer with a sigmoid, from int8 features to Q7.8."""
    name = controller.name
    wide = Tensor(f"{name}_in", context.shape, np.dtype(np.int16), Quantization((context.scale / 128,), (0,)))
    logit = Tensor(f"{name}_logit", (1, 1, 1, 1), wide.dtype, Q7_8)
    sequence.append(layer_operator(controller, [sequence.add("QUANTIZE", [context], wide)], logit))
    sigmoid = sequence.add("LOGISTIC", [logit], replace(logit, name=f"{name}_q15", quantization=_Q0_15))
    return sequence.add("QUANTIZE", [sigmoid], replace(logit, name=name))


def reaches(sequence: OperatorSequence, alpha: Tensor, threshold: Tensor, name: str) -> Tensor:
    """In int32, because TFLite Micro cannot compare int16 values."""
    return _compare(sequence, "GREATER_EQUAL", sequence.as_int32(alpha), threshold, name)


def is_undecided(sequence: OperatorSequence, logits: Tensor, threshold: Tensor, name: str) -> Tensor:
    """Whether the share of the tokens that vote for the leading class is at most the Q7.8 threshold."""
    tokens, classes = logits.shape[2:]
    choices = sequence.reshaped(_argmax(sequence, logits, f"{name}_choices"), (1, 1, tokens, 1))
    ballots = _compare(sequence, "EQUAL", choices, indices("classes", [[[range(classes)]]]), f"{name}_ballots")
    votes = _count(sequence, ballots, f"{name}_votes")
    most = replace(votes, name=f"{name}_most", shape=(1, 1, 1, 1))
    sequence.add("REDUCE_MAX", [votes, indices("axes", [3])], most, keepDims=True)
    scaled = sequence.with_constant("MUL", sequence.as_int32(most), [Q7_8_ONE])
    return _compare(sequence, "LESS_EQUAL", scaled, sequence.with_constant("MUL", threshold, [tokens]), name)


def keep_best(sequence: OperatorSequence, tokens: Tensor, scores: Tensor, output: Tensor) -> None:
    """TFLite Micro has no TOPK. A token's rank is the number of tokens that beat it."""
    name, count, kept = output.name, tokens.shape[2], output.shape[2]
    spread = sequence.with_constant("MUL", sequence.as_int32(scores), [count])
    distinct = sequence.with_constant("ADD", spread, -np.arange(count).reshape(scores.shape))
    beats = _compare(sequence, "GREATER", distinct, sequence.reshaped(distinct, (1, 1, 1, count)), f"{name}_beats")
    ranks = sequence.as_int32(_count(sequence, beats, f"{name}_ranks"))
    places = _compare(
        sequence, "EQUAL", ranks, indices("places", np.arange(kept).reshape(1, 1, -1, 1)), f"{name}_places"
    )
    winners = _argmax(sequence, _as_numbers(sequence, places), f"{name}_winners")
    sequence.add("GATHER", [tokens, sequence.reshaped(winners, (kept,))], output, axis=2)


def _compare(sequence: OperatorSequence, kind: str, left: Tensor, right: Tensor, name: str) -> Tensor:
    return sequence.add(kind, [left, right], plain(name, np.broadcast_shapes(left.shape, right.shape), bool))


def _argmax(sequence: OperatorSequence, values: Tensor, name: str) -> Tensor:
    result = plain(name, values.shape[:3], np.int32)
    return sequence.add("ARG_MAX", [values, indices("axis", [3])], result, outputType=TensorType.INT32)


def _as_numbers(sequence: OperatorSequence, flags: Tensor) -> Tensor:
    return sequence.add("CAST", [flags], Tensor(f"{flags.name}_int8", flags.shape, np.dtype(np.int8), _COUNT))


def _count(sequence: OperatorSequence, flags: Tensor, name: str) -> Tensor:
    """The true flags in each column. In int8, because TFLite Micro cannot sum int32 values."""
    numbers = _as_numbers(sequence, flags)
    total = replace(numbers, name=name, shape=(1, 1, 1, flags.shape[3]))
    return sequence.add("SUM", [numbers, indices("axes", [2])], total, keepDims=True)
