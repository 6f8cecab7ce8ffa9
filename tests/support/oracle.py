"""TFLite Micro, the judge of every result; and LiteRT's reference kernels, for what it lacks."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tflite_micro.python.tflite_micro import runtime


def random_inputs(graph, count=4, seed=0):
    """Samples of uniform noise, then one of nothing but extremes, and the two constant extremes."""
    random = np.random.default_rng(seed)

    def draw(tensor, style):
        if tensor.dtype.kind == "f":
            return random.normal(0, 1 + style, tensor.shape).astype(tensor.dtype)
        low, high = (0, 1) if tensor.dtype == bool else (np.iinfo(tensor.dtype).min, np.iinfo(tensor.dtype).max)
        noise = random.integers(low, high, tensor.shape, endpoint=True)
        styles = (noise, np.where(noise % 2, low, high), np.full(tensor.shape, low), np.full(tensor.shape, high))
        return np.asarray(styles[style], tensor.dtype)

    return [[draw(tensor, style) for tensor in graph.inputs] for style in [0] * count + [1, 2, 3]]


def micro_outputs(model, graph, samples):
    """The outputs of consecutive invocations."""
    interpreter = runtime.Interpreter.from_bytes(model, arena_size=8 << 20)
    results = []
    for sample in samples:
        for index, values in enumerate(sample):
            interpreter.set_input(values, index)
        interpreter.invoke()
        results.append([interpreter.get_output(index).copy() for index in range(len(graph.outputs))])
    return results


def litert_outputs(model, graph, samples):
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    results = []
    for sample in samples:
        for details, values in zip(interpreter.get_input_details(), sample, strict=True):
            interpreter.set_tensor(details["index"], values)
        interpreter.invoke()
        results.append([interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()])
    return results
