"""UWYN: a router sends simple inputs to a shallow ResNet, and the rest to a transformer that stops when it is sure."""

from dataclasses import dataclass

import numpy as np

from claa_mcu.nn.backend import keras, tf
from claa_mcu.nn.choices import Choose, HeadGate, KeepPatches, MeanVote, Router, Undecided
from claa_mcu.nn.layers import Controller
from claa_mcu.nn.resnet import ResNetShape, Stage, resnet
from claa_mcu.nn.tokens import TokenNorm
from claa_mcu.nn.transformer import Part, attend, embed, encoder_block, linear, soft_split

layers = keras.layers
_SHALLOW = ResNetShape(16, (Stage(32, 1, 32), Stage(64, 1, 32)), 64)
_SIMPLE_SHARE = 1 / 3
_SOBEL = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])
_LUMA = {1: (1.0,), 3: (0.299, 0.587, 0.114)}
_DIRECTIONS = 8


@dataclass(frozen=True)
class UwynShape:
    """The stem leaves at most `grid` patches a side, and the selector keeps the share `kept` of them."""

    width: int = 96
    blocks: int = 4
    heads: int = 3
    mlp_ratio: int = 2
    grid: int = 8
    kept: float = 0.75


def uwyn(image_shape: tuple[int, ...], classes: int, shape: UwynShape | None = None) -> keras.Model:
    """From raw pixels (0 to 255) to class logits."""
    pixels = keras.Input(image_shape)
    is_complex = Router(_SIMPLE_SHARE, name="router")(_edge_strength(pixels))
    deep = early_exit_transformer(layers.Rescaling(1 / 255, name="unit")(pixels), classes, shape or UwynShape())
    shallow = resnet(_SHALLOW, image_shape, classes)(pixels)
    return keras.Model(pixels, Choose(name="route")([is_complex, deep, shallow]))


def early_exit_transformer(image: tf.Tensor, classes: int, shape: UwynShape) -> tf.Tensor:
    """The logits of the first block whose tokens agree, or of the last."""
    tokens = _select_patches(embed(soft_split(image, shape.width, shape.grid), shape.width), shape.kept)
    norm, classifier = TokenNorm(name="vote_norm"), layers.Dense(classes, name="votes")
    votes = []
    for number in range(1, shape.blocks + 1):
        tokens = selective_block(tokens, f"block{number}", shape)
        votes.append(classifier(norm(tokens)))
    *early, logits = (MeanVote(name=f"exit{number}")(each) for number, each in enumerate(votes, start=1))
    for number in range(len(early), 0, -1):
        undecided = Undecided(name=f"undecided{number}")(votes[number - 1])
        logits = Choose(name=f"depth{number + 1}")([undecided, logits, early[number - 1]])
    return logits


def selective_block(tokens: tf.Tensor, name: str, shape: UwynShape) -> tf.Tensor:
    """An encoder block that runs only the heads that its mean input token calls for."""
    return encoder_block(tokens, name, _selected_heads(tokens, shape.heads), shape.mlp_ratio)


def _selected_heads(block_input: tf.Tensor, heads: int) -> Part:
    def attention(tokens: tf.Tensor, name: str) -> tf.Tensor:
        context = layers.GlobalAveragePooling2D(name=f"{name}_context")(block_input)
        results = []
        for head in (f"{name}_head{number}" for number in range(1, heads + 1)):
            alpha = Controller(name=f"{head}_alpha")(context)
            results.append(HeadGate(name=head)([attend(tokens, 1, tokens.shape[-1] // heads, head), alpha]))
        return layers.Concatenate(name=f"{name}_heads")(results)

    return attention


def _select_patches(tokens: tf.Tensor, share: float) -> tf.Tensor:
    scores = linear(tokens, 1, "patch_score")
    # The choice has no gradient. The selector learns from weighting the patches that it keeps.
    weighted = layers.Multiply(name="weighted")([tokens, layers.Activation("sigmoid", name="patch_weight")(scores)])
    return KeepPatches(max(1, round(share * tokens.shape[2])), name="kept")([weighted, scores])


def _edge_strength(pixels: tf.Tensor) -> tf.Tensor:
    """The mean rise of Sobel's gradient along each of eight directions. Their sum follows its magnitude within 6%."""
    angles = 2 * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS
    slopes = np.multiply.outer(_SOBEL, np.cos(angles)) + np.multiply.outer(_SOBEL.T, np.sin(angles))
    channels = pixels.shape[-1]
    kernel = np.einsum("hwd,c->hwcd", slopes, _LUMA.get(channels, np.full(channels, 1 / channels))) / 255
    sobel = layers.Conv2D(_DIRECTIONS, 3, activation="relu", use_bias=False, trainable=False, name="sobel")
    rises = sobel(pixels)
    sobel.set_weights([kernel])
    return layers.GlobalAveragePooling2D(name="edges")(rises)
