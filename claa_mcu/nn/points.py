"""UWYN for point clouds. The projection is part of the network, so Python and C cannot disagree about it."""

from claa_mcu.data.clouds import REACH
from claa_mcu.nn.backend import keras, tf
from claa_mcu.nn.choices import Choose, Router
from claa_mcu.nn.curves import Perspective, Splat, SquareRoot
from claa_mcu.nn.early_exit import UwynShape, early_exit_transformer
from claa_mcu.nn.resnet import convolution, residual_block
from claa_mcu.nn.tokens import Channels, MatMul

layers = keras.layers
_SIMPLE_SHARE = 0.3
_VIEW_SIDE, _CAMERA_DISTANCE = 32, 4 * REACH
_POINT_WIDTH, _POINT_BLOCKS, _POINT_FEATURES = 32, 2, 96
_SHAPE = UwynShape(width=64, blocks=3, heads=2)


def uwyn_points(cloud_shape: tuple[int, ...], classes: int, shape: UwynShape = _SHAPE) -> keras.Model:
    """From a cloud of shape (1, points, 3), as `claa_mcu.data` gives it, to class logits."""
    cloud = keras.Input(cloud_shape)
    is_complex = Router(_SIMPLE_SHARE, least=False, name="router")(_volume(cloud))
    deep = early_exit_transformer(project(cloud), classes, shape)
    return keras.Model(cloud, Choose(name="route")([is_complex, deep, _point_resnet(cloud, classes)]))


def project(cloud: tf.Tensor) -> tf.Tensor:
    """An image with a channel for each axis: the root of the points' density, as a camera on that axis sees it."""
    axes = _axes(cloud, "points")
    reach = REACH * _CAMERA_DISTANCE / (_CAMERA_DISTANCE - REACH)
    views = []
    for name, depth in axes.items():
        nearness = Perspective(_CAMERA_DISTANCE, name=f"view_{name}_nearness")(depth)
        shares = []
        for other in sorted(axes.keys() - {name}):
            seen = layers.Multiply(name=f"view_{name}_{other}")([axes[other], nearness])
            shares.append(Splat(_VIEW_SIDE, reach, name=f"view_{name}_{other}_pixels")(seen))
        # TFLite Micro cannot scatter, but the product of each point's rows and columns sums to the same image.
        density = MatMul(transpose_a=True, name=f"view_{name}_density")(shares)
        image = layers.Reshape((_VIEW_SIDE, _VIEW_SIDE, 1), name=f"view_{name}_image")(density)
        views.append(SquareRoot(name=f"view_{name}")(image))
    return layers.Concatenate(name="views")(views)


def _axes(points: tf.Tensor, name: str) -> dict[str, tf.Tensor]:
    return {axis: Channels(index, 1, name=f"{name}_{axis}")(points) for index, axis in enumerate("xyz")}


def _volume(cloud: tf.Tensor) -> tf.Tensor:
    """An eighth of the bounding box's, since the box is centred."""
    x, y, z = _axes(_greatest(cloud, "corner"), "corner").values()
    return layers.Multiply(name="volume")([layers.Multiply(name="area")([x, y]), z])


def _greatest(points: tf.Tensor, name: str) -> tf.Tensor:
    return layers.Flatten(name=name)(layers.MaxPooling2D(points.shape[1:3], name=f"{name}_pool")(points))


def _point_resnet(cloud: tf.Tensor, classes: int) -> tf.Tensor:
    trunk = convolution(layers.Rescaling(1 / REACH, name="scale")(cloud), _POINT_WIDTH, "point_stem", size=1)
    for number in range(1, _POINT_BLOCKS + 1):
        trunk = residual_block(trunk, _POINT_WIDTH, f"point_block{number}", size=1)
    features = _greatest(convolution(trunk, _POINT_FEATURES, "point_head", size=1), "point_features")
    hidden = layers.BatchNormalization(name="point_hidden_norm")(
        layers.Dense(_POINT_FEATURES, name="point_hidden")(features)
    )
    return layers.Dense(classes, name="classifier")(layers.ReLU(name="point_hidden_relu")(hidden))
