"""Turn a residual network into a CLAA network."""

import numpy as np

from claa_mcu.errors import ClaaError
from claa_mcu.nn.backend import keras
from claa_mcu.nn.layers import Controller, Gate
from claa_mcu.nn.steps import Assembly, Step, consumers, in_order, trace


def add_gates(model: keras.Model) -> keras.Model:
    """A copy of `model`, trained weights included, in which each shape-preserving residual block can be skipped.

    Each gate's controller sees the pooled features of all earlier blocks. So does the last dense layer, with weights
    that start at zero.
    """
    output = trace(model)
    steps = in_order(output)
    if any(step.is_a(Gate) for step in steps):
        raise ClaaError(f"{model.name} has gates already; train it as it is")
    blocks = [(step, *sides) for step in steps if (sides := _trunk_and_branch(step, steps))]
    if not blocks:
        raise ClaaError(f"{model.name} has no block to gate; it needs some of the form Add()([x, layers(x)])")

    context: Step | None = None
    previous: Step | None = None
    for number, (addition, trunk, branch) in enumerate(blocks, start=1):
        name = f"gate{number}"
        # After a gated block, the trunk's mean is the sum of means that the context holds already.
        if context is None or trunk is not previous:
            context = _extended(context, trunk, f"{name}_trunk")
        alpha = Step(Controller(name=f"{name}_alpha"), [context], (1,))
        attended = Step(Gate(name=name), [branch, alpha], branch.shape)
        addition.inputs = [trunk, attended]
        context, previous = _extended(context, attended, name), addition
    assert context is not None
    _aggregate(steps, context, after=blocks[-1][0])
    return Assembly(output).model


def _trunk_and_branch(addition: Step, steps: list[Step]) -> tuple[Step, Step] | None:
    """The two sides of `x + f(x)`, where nothing else reads from inside f and f holds no addition of its own."""
    if not addition.is_a(keras.layers.Add) or len(addition.inputs) != 2 or len(addition.shape) != 3:
        return None
    readers = consumers(steps)
    for trunk, branch in (addition.inputs, addition.inputs[::-1]):
        inside = set(in_order(branch)) - set(in_order(trunk))
        sources = {source for step in inside for source in step.inputs} - inside
        sinks = {reader for step in inside for reader in readers[step]} - inside
        nested = any(step.is_a(keras.layers.Add) for step in inside)
        if trunk.shape == branch.shape and sources == {trunk} and sinks == {addition} and not nested:
            return trunk, branch
    return None


def _extended(context: Step | None, features: Step, name: str) -> Step:
    pooled = Step(keras.layers.GlobalAveragePooling2D(name=f"{name}_mean"), [features], features.shape[-1:])
    return pooled if context is None else _joined(context, pooled, f"{name}_context")


def _joined(first: Step, second: Step, name: str) -> Step:
    return Step(keras.layers.Concatenate(name=name), [first, second], (first.shape[0] + second.shape[0],))


def _aggregate(steps: list[Step], context: Step, after: Step) -> None:
    heads = [step for step in steps[steps.index(after) :] if step.is_a(keras.layers.Dense) and len(step.shape) == 1]
    if not heads:
        raise ClaaError("the model has no dense classifier after its last block; end it with pooling and a Dense layer")
    classifier = heads[-1]
    classifier.inputs = [_joined(classifier.inputs[0], context, "aggregate")]
    classifier.weights[0] = np.pad(classifier.weights[0], ((0, context.shape[0]), (0, 0)))
