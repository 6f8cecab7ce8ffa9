"""Variables, which last from call to call."""

import numpy as np

from claa_mcu.graph.reader import parse_model
from tests.support import weighted_layers
from tests.support.oracle import micro_outputs, random_inputs
from tests.support.running import assert_exact, compile_model, on_host
from tools.synthetic.network import Network


def streaming_network():
    """Three layers that keep their last rows: one starts from noise, one from zero, and one moves only when told."""
    net = Network()
    x, advances = net.input((1, 2, 1, 8)), net.input((1,), "bool")
    form = net.like(x, (1, 3, 1, 8))
    histories = [net.variable(form) for _ in range(3)]
    net.call_once(lambda: [net.operator("ASSIGN_VARIABLE", [net.noise(form)], each) for each in histories[::2]])

    def keep(joined, history):
        latest = [joined, net.constant([0, 2, 0, 0]), net.constant([-1] * 4)]
        net.operator("ASSIGN_VARIABLE", [net.operator("SLICE", latest, net.like(form, form.shape))], history)
        return [joined]

    for history in histories:
        before = net.operator("READ_VARIABLE", [history], net.like(form, form.shape))
        joined = net.operator("CONCATENATION", [before, x], net.like(form, (1, 5, 1, 8)), axis=1)
        if history is histories[-1]:
            (joined,) = net.branch(advances, lambda j=joined, h=history: keep(j, h), lambda j=joined: [j])
        else:
            keep(joined, history)
        x = net.convolve(joined, 8, (4, 1), padding=1, scale=form.scale, zero_point=form.zero_point)
    return net.tflite([x])


def test_a_streaming_model_is_exact_over_consecutive_calls(tmp_path):
    model = streaming_network()
    assert_exact(model, tmp_path, samples=random_inputs(parse_model(model), 12))


def test_a_streaming_model_is_clean_under_sanitizers(tmp_path):
    assert_exact(streaming_network(), tmp_path, on_host, kernels="portable")


def test_init_resets_every_kind_of_state(tmp_path):
    net = Network(1)
    recurrent = net.tflite([make(net) for make in (weighted_layers.lstm, weighted_layers.svdf) * 2])
    for model in (streaming_network(), recurrent):
        graph, library = parse_model(model), compile_model(model, kernels="portable")
        samples = random_inputs(graph, 1)[:1] * 4
        first, second = micro_outputs(model, graph, samples[:2])
        assert not all(map(np.array_equal, first, second))
        # The harness asks for input 0 before each sample; this starts afresh before every other one.
        library.files["model.c"] += """
            static int calls;
            #define model_input(i) ((i) == 0 && calls++ % 2 == 0 ? model_init() : 0, model_input(i))
        """
        for got, expected in zip(on_host(library, graph, samples, tmp_path), [first, second] * 2, strict=True):
            assert all(map(np.array_equal, got, expected))
