"""The reader, the verifier and their limits."""

import os
from dataclasses import replace

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from claa_mcu.errors import ClaaError
from claa_mcu.graph import limits
from claa_mcu.graph.metadata import Metadata
from claa_mcu.graph.packing import pack_model, unpack_model
from claa_mcu.graph.reader import parse_model, read_model
from claa_mcu.graph.writer import serialize
from tests.support.graph_steps import STEPS, grown
from tests.support.oracle import micro_outputs, random_inputs
from tests.support.running import assert_exact, compile_model, on_host
from tools.synthetic.network import Network


def two_layers():
    net = Network()
    return unpack_model(net.tflite([net.dense(net.dense(net.input((1, 5)), 3, per_channel=False), 2)]))


def self_calling_if(levels):
    """Each subgraph's IF calls the next subgraph from both of its branches; with one level, it calls itself."""
    net = Network()
    flag = net.input((1,), "bool")
    content = net.tflite(net.branch(flag, lambda: [flag], lambda: [flag]))
    model = unpack_model(content)
    last, model.subgraphs = model.subgraphs[1], []
    for level in range(levels):
        subgraph = unpack_model(content).subgraphs[0]
        subgraph.operators[0].builtinOptions = schema.IfOptionsT(*[level + (levels > 1)] * 2)
        model.subgraphs.append(subgraph)
    model.subgraphs.append(last)
    return pack_model(model)


def test_what_is_read_is_what_was_written():
    model = grown(0, "int8", STEPS * 2)
    graph = parse_model(model)
    samples = random_inputs(graph)
    np.testing.assert_equal(micro_outputs(serialize(graph), graph, samples), micro_outputs(model, graph, samples))


def test_weights_may_lie_after_the_flatbuffer():
    model = two_layers()
    weights = model.subgraphs[0].tensors[1].buffer
    values, start = model.buffers[weights].data.tobytes(), 4096
    model.buffers[weights] = schema.BufferT(offset=start, size=len(values))
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    graph = parse_model(bytes(builder.Output()).ljust(start, b"\0") + values)
    assert graph.body.operators[0].inputs[1].values.tobytes() == values


def test_int4_weights_are_exact(tmp_path):
    model = two_layers()
    weights = model.subgraphs[0].tensors[1]
    weights.type = schema.TensorType.INT4
    model.buffers[weights.buffer].data = model.buffers[weights.buffer].data[:8]
    assert_exact(pack_model(model), tmp_path)


@pytest.mark.parametrize(
    ("field", "index", "value", "words"),
    [
        ("inputs", 0, [3, 1, 2], "is read before it is written"),
        ("outputs", 1, [3], "is written twice"),
        ("outputs", 0, [1], "is written twice"),
        ("inputs", 0, [0, 99], "damaged"),
        ("inputs", 0, [0, -2], "damaged"),
        ("opcodeIndex", 0, 7, "damaged"),
        ("inputs", 0, [], "The types are"),
        ("inputs", 0, [-1, 1, 2], "The types are"),
    ],
)
def test_wrong_wiring_is_refused(field, index, value, words):
    model = two_layers()
    setattr(model.subgraphs[0].operators[index], field, value)
    with pytest.raises(ClaaError, match=words):
        compile_model(pack_model(model))


def test_a_branch_must_return_what_its_if_declares():
    net = Network()
    results = net.branch(net.input((1,), "bool"), lambda: [net.input((2,))], lambda: [net.input((3,))])
    with pytest.raises(ClaaError, match="does not return what its IF declares"):
        parse_model(net.tflite(results))


def test_an_if_that_calls_itself_is_refused():
    with pytest.raises(ClaaError, match=limits.NESTING.what):
        parse_model(self_calling_if(1))


def test_ifs_that_fan_out_a_billion_fold_are_refused():
    with pytest.raises(ClaaError, match="past the limit"):
        parse_model(self_calling_if(30))


@pytest.mark.parametrize(
    ("shape", "limit"), [((1,) * 9, limits.RANK), ((2**31 - 1,) * 3, limits.TENSOR_ELEMENTS)], ids=["rank", "size"]
)
def test_huge_tensors_are_refused(shape, limit):
    net = Network()
    with pytest.raises(ClaaError, match=limit.what):
        compile_model(net.tflite([net.operator("RELU", [net.input(shape)], net.tensor(shape))]))


def test_many_large_tensors_are_refused():
    net = Network()
    x = net.input((limits.TENSOR_ELEMENTS.most,))
    with pytest.raises(ClaaError, match=limits.TOTAL_ELEMENTS.what):
        compile_model(net.tflite([net.operator("RELU", [x], net.tensor(x.shape)) for _ in range(99)]))


def test_a_huge_file_and_a_pipe_are_refused_unread(tmp_path):
    with (tmp_path / "huge.tflite").open("wb") as file:
        file.truncate(limits.FILE_BYTES.most + 1)
    os.mkfifo(tmp_path / "pipe.tflite")
    for name, words in (("huge", limits.FILE_BYTES.what), ("pipe", "a device or a pipe")):
        with pytest.raises(ClaaError, match=words):
            read_model(tmp_path / f"{name}.tflite")


def test_names_stay_text_in_c(tmp_path):
    net, name = Network(), '*/ oops(); /* NAME ??/\n#error {{ 1 }} "\\\0\u202e\\'
    source = replace(net.tensor((1, 4)), name=name)
    net.inputs.append(source)
    variable = replace(net.variable(source), name=name.replace("\0", ""))
    net.operator("ASSIGN_VARIABLE", [source], variable)
    output = net.operator("RELU", [source], replace(net.tensor((1, 4)), name=name))
    library = assert_exact(net.tflite([output], Metadata((name,) * 4)), tmp_path, on_host, kernels="portable")
    assert all(text.isascii() and "\n#error" not in text for text in library.files.values())
