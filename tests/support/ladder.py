"""A small early-exit network: a router and a head that the data governs, and two depths that the threshold does."""

import numpy as np

from claa_mcu.graph.metadata import Metadata, Role
from tools.synthetic.network import Network

ROLES = (Role.ROUTE, Role.HEAD, Role.DEPTH, Role.DEPTH)
SHAPE = (8, 8, 3)


def ladder_tflite(class_names=tuple("abcd"), validation=None):
    """A higher threshold runs more. At 2 both depths run, and at -2 neither."""
    net = Network(3)
    image, tau = net.input((1, *SHAPE), scale=1 / 255, zero_point=-128), net.input((1, 1), "int16", 1 / 256)
    level, shut = net.operator("CAST", [tau], net.tensor((1, 1), "int32")), net.constant([[False]], "bool")

    def below(limit):
        score = net.dense(net.reshape(image, (1, image.size)), 1, zero_point=0)
        wide = net.operator("CAST", [score], net.tensor((1, 1), "int32"))
        return net.operator("LESS", [wide, limit], net.tensor((1, 1), "bool"))

    def block(source):
        return net.convolve(source, 8, (3, 3), scale=0.05, zero_point=0)

    def deeper(features, depths):
        if not depths:
            return [features]
        goes_on = below(level)
        result, *flags = net.branch(
            goes_on, lambda: deeper(block(features), depths - 1), lambda: [features, *[shut] * (depths - 1)]
        )
        return [result, goes_on, *flags]

    def deep():
        head = below(net.constant([[0]]))
        (features,) = net.branch(head, lambda: [block(stem)], lambda: [stem])
        result, *flags = deeper(features, 2)
        return [result, head, *flags]

    stem, route = block(image), below(net.constant([[40]]))
    features, *flags = net.branch(route, deep, lambda: [stem, shut, shut, shut])
    scores = net.dense(net.reshape(features, (1, features.size)), len(class_names))
    path = net.operator("CONCATENATION", [route, *flags], net.tensor((1, 4), "bool"), axis=1)
    names = ("route", "head", "depth2", "depth3")
    return net.tflite(
        [scores, path], Metadata(class_names, names, 0.25, gate_roles=ROLES, validation=validation, sample_count=160)
    )


def ladder_images(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, *SHAPE), np.uint8)
