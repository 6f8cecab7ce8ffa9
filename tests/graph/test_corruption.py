"""A damaged file is refused, or else gives C that stays inside its memory."""

import contextlib
from functools import cache

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from hypothesis import given, settings
from hypothesis import strategies as st

from claa_mcu.compiler.kernels.base import CONSTRAINTS
from claa_mcu.errors import ClaaError
from claa_mcu.graph.packing import pack_model, unpack_model
from claa_mcu.graph.reader import parse_model
from tests.support import elementwise_layers, graph_steps, layers, moving_layers, weighted_layers
from tests.support.layers import between, pick
from tests.support.oracle import random_inputs
from tests.support.running import compile_model, on_host
from tools.synthetic.network import Network

MAKERS = (
    *(*layers.WEIGHTED, *layers.OTHERS, *weighted_layers.IN_MICRO),
    *(*elementwise_layers.IN_MICRO, *elementwise_layers.ONLY_IN_LITERT),
    *(*moving_layers.IN_MICRO, *moving_layers.ONLY_IN_LITERT),
)
NUMBERS = (0, 1, 2, 3, 5, -1, -2, 255, 2**16, 2**31 - 1, -(2**31))
SCALES = (0.0, -1.0, 1e-44, 1e-12, 1e-6, 1e4, 3e38, np.inf, np.nan)


@cache
def valid_model(number):
    if number == len(MAKERS):
        return graph_steps.grown(0, "int8", (graph_steps.delay, graph_steps.branch))
    net = Network(number)
    return net.tflite([MAKERS[number](net)])


def with_a_wrong_field(content, seed):
    """The file, still a sound flatbuffer, with one shape, type, scale, constant, option, operand or operator wrong."""
    net, model = Network(seed), unpack_model(content)
    subgraph = model.subgraphs[0]
    tensor, operator = pick(net, *subgraph.tensors), pick(net, *subgraph.operators)

    def spoiled(values, choices):
        values = [] if values is None else list(values)
        at = between(net, 0, len(values))
        return [*values[:at], *pick(net, [], [pick(net, *choices)], [pick(net, *choices)]), *values[at + 1 :]]

    match between(net, 0, 7):
        case 0:
            tensor.shape = spoiled(tensor.shape, NUMBERS)
            tensor.shapeSignature = pick(net, None, [-1])
        case 1:
            tensor.type, tensor.isVariable = between(net, 0, 17), pick(net, False, False, True)
        case 2 if tensor.quantization:
            tensor.quantization.scale = spoiled(tensor.quantization.scale[:-1], SCALES)
        case 3 if tensor.quantization:
            tensor.quantization.zeroPoint = spoiled(tensor.quantization.zeroPoint[:-1], NUMBERS)
        case 2 | 3 | 4 if tensor.buffer and tensor.type == schema.TensorType.INT32:
            values = model.buffers[tensor.buffer].data.view(np.int32).copy()
            values[between(net, 0, len(values) - 1)] = pick(net, *NUMBERS)
            model.buffers[tensor.buffer].data = values.view(np.uint8)
        case 4 | 5 if operator.builtinOptions:
            name, value = pick(net, *vars(operator.builtinOptions).items())
            choices = {int: NUMBERS if "stride" in name or "Factor" in name else NUMBERS[:7], float: SCALES}
            setattr(operator.builtinOptions, name, pick(net, *choices.get(type(value), [value])))
        case 6:
            side = pick(net, "inputs", "outputs")
            setattr(operator, side, spoiled(getattr(operator, side), range(-1, len(subgraph.tensors))))
        case _:
            code = getattr(schema.BuiltinOperator, pick(net, *sorted(CONSTRAINTS)))
            model.operatorCodes[operator.opcodeIndex] = schema.OperatorCodeT(min(code, 127), builtinCode=code)
    return pack_model(model)


def compiled(content, **options):
    """None if the model is refused. Any other exception fails the test."""
    with contextlib.suppress(ClaaError):
        return compile_model(content, **options)


@settings(max_examples=500)
@given(st.integers(0, len(MAKERS)), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 255)), min_size=1, max_size=3))
def test_wrong_bytes_never_crash_the_compiler(number, changes):
    content = bytearray(valid_model(number))
    for place, value in changes:
        content[int(place * (len(content) - 1))] = value
    library = compiled(bytes(content))
    assert library is None or "model_invoke" in library.files["model.c"]


@settings(max_examples=100)
@given(st.integers(0, len(MAKERS)), st.floats(0, 0.9))
def test_a_cut_file_is_refused(number, share):
    content = valid_model(number)
    assert compiled(content[: int(share * len(content))]) is None


@settings(max_examples=700)
@given(st.integers(0, len(MAKERS)), st.integers(0, 2**32))
def test_wrong_fields_never_crash_the_compiler(number, seed):
    library = compiled(with_a_wrong_field(valid_model(number), seed))
    assert library is None or "model_invoke" in library.files["model.c"]


def test_what_still_compiles_is_clean_under_sanitizers(tmp_path):
    ran = 0
    for number in range(0, len(MAKERS) + 1, 2):
        original = compile_model(valid_model(number), kernels="portable")
        for seed in range(40):
            content = with_a_wrong_field(valid_model(number), 100 * number + seed)
            if (
                (library := compiled(content, kernels="portable"))
                and library.layers
                and library.files["model.c"] != original.files["model.c"]
            ):
                graph = parse_model(content)
                on_host(library, graph, random_inputs(graph, 1), tmp_path)
                ran += 1
                break
    assert ran > 15
