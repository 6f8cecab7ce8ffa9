import numpy as np
import pytest

from claa_mcu.nn import downsample_groups, plug_in
from claa_mcu.nn.backend import keras
from claa_mcu.nn.imagenet import count_macs, deit_tiny, swin_extra_tiny, t2t_vit_7
from claa_mcu.nn.imagenet.swin import window_attention
from claa_mcu.nn.transformer import attend, linear
from tests.nn.networks import layers


def _meets(count, published):
    """Within 5% of the paper's figure, or within its rounding."""
    return count == pytest.approx(published, rel=0.05, abs=0.05)


def test_a_block_sees_the_first_half_and_the_halves_are_then_interleaved():
    stream = keras.Input((1, 1, 6))
    model = keras.Model(stream, plug_in(stream, "block", lambda tokens, name, residual: 10 * residual(tokens, name)))
    model.get_layer("block").set_weights([np.array([1, 2, 3])])
    assert model(np.arange(1.0, 7).reshape(1, 1, 1, 6)).numpy().ravel().tolist() == [10, 4, 40, 5, 90, 6]


def test_each_group_is_downsampled_alone():
    stream = keras.Input((1, 1, 8))
    model = keras.Model(stream, downsample_groups(stream, "merge", lambda group, name: linear(group, 8, name, False)))
    assert model.count_params() == 2 * 4 * 8
    assert not model(np.repeat([[[[1.0, 0]]]], 4, axis=3)).numpy()[..., 8:].any()


def test_attention_equals_keras_own():
    tokens = keras.Input((2, 5, 8))
    model = keras.Model(tokens, attend(tokens, 2, 8, "block", bias=False))
    values = np.random.default_rng(0).normal(size=(3, 2, 5, 8)).astype(np.float32)
    stock = layers.MultiHeadAttention(2, 4, use_bias=False, attention_axes=2)
    stock(values, values)
    (both,), (value,) = (model.get_layer(name).get_weights() for name in ("block_qk", "block_v"))
    stock.set_weights(
        [*(each.reshape(8, 2, 4) for each in (*np.split(both, 2, -1), value)), np.eye(8).reshape(2, 4, 8)]
    )
    np.testing.assert_allclose(model(values), stock(values, values), atol=1e-5)


@pytest.mark.parametrize(("shift", "reach"), [(0, 7), (3, 3)])
def test_a_corner_reaches_only_its_own_window_and_never_wraps_round(shift, reach):
    image = keras.Input((14, 14, 4))
    model = keras.Model(image, window_attention(image, "block", 2, shift))
    values = np.random.default_rng(0).normal(size=(2, 14, 14, 4))
    values[1], values[1, 0, 0] = values[0], 3
    changed = np.abs(np.diff(model(values), axis=0)).max(axis=(0, 3)) > 1e-6
    np.testing.assert_array_equal(np.argwhere(changed), list(np.ndindex(reach, reach)))


@pytest.mark.parametrize(
    ("network", "variant", "millions", "billions"),
    [
        (t2t_vit_7, "plain", 4.3, 1.1),
        (t2t_vit_7, "rescaled", 4.7, 1.2),
        (deit_tiny, "plain", 5.7, 1.3),
        (deit_tiny, "rescaled", 6.1, 1.3),
    ],
)
def test_the_counts_are_those_of_the_papers_table(network, variant, millions, billions):
    model = network(variant)
    assert _meets(model.count_params() / 1e6, millions) and _meets(count_macs(model) / 1e9, billions)
    if variant == "rescaled":
        assert np.isfinite(model(np.ones((1, 224, 224, 3)))).all()


@pytest.mark.parametrize(
    ("variant", "blocks", "millions", "billions"), [("plain", 6, 6.8, 1.1), ("rescaled", 5, 7.2, 1)]
)
def test_swins_counts_are_the_papers_only_with_one_block_fewer_than_it_states(variant, blocks, millions, billions):
    assert not _meets(swin_extra_tiny(variant).count_params() / 1e6, millions)
    shorter = swin_extra_tiny(variant, depths=(2, 2, blocks - 1, 2))
    assert _meets(shorter.count_params() / 1e6, millions) and _meets(count_macs(shorter) / 1e9, billions)
