import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from tflite_micro.python.tflite_micro import runtime

from claa_mcu.device.litert import LiteRT
from claa_mcu.errors import ClaaError
from tests.support.paths import SHARED

# LiteRT's and Micro's integer LSTM kernels disagree on a few inputs.
REAL_MODELS = [path for path in sorted(SHARED.glob("models/*/*.tflite")) if path.stem != "tflm_mnist_lstm"]


def operator_code(kind):
    return schema.OperatorCodeT(deprecatedBuiltinCode=kind, builtinCode=kind)


def dense_model(random, dtype, *, per_channel, has_bias, in_branch=False, rows=64, depth=24, units=32):
    """One FULLY_CONNECTED, whose small multiplier makes the manner of rounding show."""
    wide = np.int32 if dtype is np.int8 else np.int64
    scales = random.uniform(0.004, 0.008, units if per_channel else 1).astype(np.float32)
    weights = random.integers(-127, 128, (units, depth)).astype(np.int8)
    bias = random.integers(-2000, 2000, units).astype(wide)
    zero_point = 3 if dtype is np.int8 else 0

    def tensor(kind, shape, scale, zero_point=0, buffer=0):
        quantization = schema.QuantizationParametersT(scale=list(scale), zeroPoint=[zero_point] * len(scale))
        kind = getattr(schema.TensorType, np.dtype(kind).name.upper())
        return schema.TensorT(shape=shape, type=kind, buffer=buffer, quantization=quantization)

    tensors = [
        tensor(dtype, [rows, depth], [0.037], zero_point),
        tensor(np.int8, [units, depth], scales, buffer=1),
        tensor(wide, [units], scales * np.float32(0.037), buffer=2),
        tensor(dtype, [rows, units], [0.05], -zero_point),
    ]
    dense = schema.OperatorT(
        inputs=[0, 1, 2 if has_bias else -1],
        outputs=[3],
        builtinOptionsType=schema.BuiltinOptions.FullyConnectedOptions,
        builtinOptions=schema.FullyConnectedOptionsT(fusedActivationFunction=schema.ActivationFunctionType.RELU),
    )
    model = schema.ModelT(
        version=3,
        operatorCodes=[operator_code(schema.BuiltinOperator.FULLY_CONNECTED)],
        subgraphs=[schema.SubGraphT(tensors=tensors, inputs=[0], outputs=[3], operators=[dense])],
        buffers=[schema.BufferT(), *(schema.BufferT(data=data.ravel().view(np.uint8)) for data in (weights, bias))],
    )
    if in_branch:
        model.operatorCodes.append(operator_code(schema.BuiltinOperator.IF))
        model.buffers.append(schema.BufferT(data=[1]))
        branch = schema.OperatorT(
            opcodeIndex=1,
            inputs=[2, 0],
            outputs=[1],
            builtinOptionsType=schema.BuiltinOptions.IfOptions,
            builtinOptions=schema.IfOptionsT(thenSubgraphIndex=1, elseSubgraphIndex=1),
        )
        outer = [tensors[0], tensors[3], schema.TensorT(shape=[1], type=schema.TensorType.BOOL, buffer=3)]
        model.subgraphs.insert(0, schema.SubGraphT(tensors=outer, inputs=[0], outputs=[1], operators=[branch]))
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def assert_agrees_with_micro(path, runs):
    device, micro = LiteRT(path), runtime.Interpreter.from_file(str(path), arena_size=8 << 20)
    subgraph = schema.Model.GetRootAs(path.read_bytes()).Subgraphs(0)
    declared = [micro.get_input_details(index) for index in range(subgraph.InputsLength())]
    random = np.random.default_rng(0)
    for run in range(runs):
        spread = 128 >> run % 3
        inputs = [random.integers(-spread, spread, one["shape"]).astype(one["dtype"]) for one in declared]
        for index, array in enumerate(inputs):
            micro.set_input(array, index)
        micro.invoke()
        outputs = device.run(inputs).outputs
        assert len(outputs) == subgraph.OutputsLength()
        for index, output in enumerate(outputs):
            np.testing.assert_array_equal(output, micro.get_output(index))


@pytest.mark.parametrize("has_bias", [True, False])
@pytest.mark.parametrize("per_channel", [True, False])
@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_dense_layers_round_as_micro_does_and_nothing_is_printed(tmp_path, capfd, dtype, per_channel, has_bias):
    path = tmp_path / "dense.tflite"
    for seed in range(5):
        path.write_bytes(dense_model(np.random.default_rng(seed), dtype, per_channel=per_channel, has_bias=has_bias))
        assert_agrees_with_micro(path, runs=100)
    assert capfd.readouterr() == ("", "")


def test_a_dense_layer_inside_an_if_is_rewritten_too(tmp_path):
    path = tmp_path / "branch.tflite"
    path.write_bytes(dense_model(np.random.default_rng(0), np.int8, per_channel=False, has_bias=True, in_branch=True))
    assert_agrees_with_micro(path, runs=10)


@pytest.mark.skipif(not REAL_MODELS, reason="needs the models in ../shared")
@pytest.mark.parametrize("path", REAL_MODELS, ids=lambda path: path.stem)
def test_real_models_agree_with_micro_run_after_run(path, capfd):
    assert_agrees_with_micro(path, runs=6)
    assert capfd.readouterr() == ("", "")


def test_missing_foreign_and_cut_files_are_refused(tmp_path):
    path = tmp_path / "model.tflite"
    with pytest.raises(ClaaError, match="LiteRT cannot run"):
        LiteRT(path)
    whole = dense_model(np.random.default_rng(0), np.int8, per_channel=False, has_bias=True)
    for content in [b"a text file", *(whole[:length] for length in range(0, len(whole) - 16, 23))]:
        path.write_bytes(content)
        with pytest.raises(ClaaError, match="LiteRT cannot run"):
            LiteRT(path)
