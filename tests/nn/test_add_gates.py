import numpy as np
import pytest

from claa_mcu.errors import ClaaError
from claa_mcu.nn import Controller, Gate, add_gates
from claa_mcu.nn.backend import keras, keras3, tf
from claa_mcu.nn.saved import load_keras
from tests.nn.networks import as_if_trained, colour_images, layers, mobilenet_v2, resnet18, tiny_resnet


def test_a_gate_scales_what_runs_and_zeroes_what_is_skipped():
    alpha = tf.constant([[0.25], [0.5], [0.75]])
    with tf.GradientTape() as tape:
        tape.watch(alpha)
        attended = Gate()([tf.ones((3, 1, 1, 1)), alpha])
    assert attended.numpy().ravel().tolist() == [0, 0.5, 0.75]
    assert tape.gradient(attended, alpha)[0, 0] > 0, "a closed gate must be able to learn to open"


@pytest.mark.parametrize(("network", "blocks"), [(resnet18, 5), (mobilenet_v2, 10)])
def test_adding_gates_keeps_what_a_network_has_learnt(network, blocks):
    keras.utils.set_random_seed(0)
    images = colour_images(24, size=32).inputs
    model = as_if_trained(network(), images)
    gated = add_gates(model)
    assert sum(isinstance(layer, Gate) for layer in gated.layers) == blocks

    for layer in gated.layers:
        if isinstance(layer, Controller):
            layer.spread.beta.assign([20.0])  # alpha 1
    np.testing.assert_allclose(gated(images), model(images.astype(np.float32)), atol=1e-4)


def test_controllers_and_classifier_see_all_earlier_blocks():
    gated = add_gates(tiny_resnet(blocks=3))
    assert [gated.get_layer(f"gate{number}_alpha").input_shape[-1] for number in (1, 2, 3)] == [8, 16, 24]
    assert gated.get_layer("classifier").input_shape[-1] == 8 + 32


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
@pytest.mark.filterwarnings("ignore:You are saving your model as an HDF5")
def test_a_gated_model_survives_saving(tmp_path, suffix):
    images = colour_images(24).inputs
    model = as_if_trained(add_gates(tiny_resnet()), images)
    model.save(tmp_path / f"model{suffix}")
    np.testing.assert_array_equal(load_keras(tmp_path / f"model{suffix}")(images), model(images))


def _no_classifier():
    pixels = keras.Input((8, 8, 3))
    return keras.Model(pixels, layers.Add()([pixels, layers.Conv2D(3, 1)(pixels)]))


def _leaking_branch():
    pixels = keras.Input((8, 8, 3))
    branch = layers.Conv2D(3, 1)(pixels)
    joined = layers.Concatenate()([layers.Add()([pixels, branch]), branch])
    return keras.Model(pixels, layers.Dense(3)(layers.Flatten()(joined)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: keras3.Sequential([keras3.Input((4,)), keras3.layers.Dense(2)]), "import tf_keras as keras"),
        (lambda: keras.Sequential([layers.Dense(2)]), "one keras.Input"),
        (lambda: tiny_resnet(blocks=0), "no block to gate"),
        (_leaking_branch, "no block to gate"),
        (lambda: add_gates(tiny_resnet()), "has gates already"),
        (_no_classifier, "no dense classifier"),
    ],
)
def test_what_cannot_be_gated_is_refused_with_the_way_out(make, message):
    with pytest.raises(ClaaError, match=message):
        add_gates(make())
