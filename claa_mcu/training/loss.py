"""What training minimises: the classification error and the compute penalty."""

from claa_mcu.nn.backend import keras, tf

_LABEL_SMOOTHING = 0.1
_PENALTY_WEIGHT = 10.0
# A gate that nearly always runs, or nearly never, is not adaptive. Each should skip between these shares of inputs.
_LEAST_SKIP, _MOST_SKIP = 0.12, 0.8


def classification_loss(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    targets = tf.one_hot(labels, logits.shape[-1])
    losses = keras.losses.categorical_crossentropy(targets, logits, from_logits=True, label_smoothing=_LABEL_SMOOTHING)
    return tf.reduce_mean(losses)


def compute_penalty(skipped: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """Holds the mean of the gates' skipped shares at `target`, and leaves the network to choose which gates skip."""
    allowed = tf.clip_by_value(skipped, tf.minimum(_LEAST_SKIP, target), tf.maximum(_MOST_SKIP, target))
    excess = skipped - tf.stop_gradient(allowed)
    return _PENALTY_WEIGHT * (tf.square(tf.reduce_mean(skipped) - target) + tf.reduce_mean(tf.square(excess)))
