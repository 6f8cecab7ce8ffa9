"""What training minimises: the error in classes or boxes, and the compute penalty."""

from claa_mcu.detection.anchors import BACKGROUND, OFFSETS
from claa_mcu.nn.backend import keras, tf

_LABEL_SMOOTHING = 0.1
_PENALTY_WEIGHT = 10.0
_NEGATIVES_PER_MATCH = 3
# A gate that nearly always runs, or nearly never, is not adaptive. Each should skip between these shares of inputs.
_LEAST_SKIP, _MOST_SKIP = 0.12, 0.8


def classification_loss(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """A sample may have a row of logits for each token."""
    classes = logits.shape[-1]
    targets = tf.one_hot(labels, classes) * (1 - _LABEL_SMOOTHING) + _LABEL_SMOOTHING / classes
    rows = tf.reshape(tf.nn.log_softmax(logits), (tf.shape(logits)[0], -1, classes))
    return -tf.reduce_mean(tf.reduce_sum(targets[:, tf.newaxis] * rows, -1))


def multibox_loss(targets: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """SSD's: the offsets and classes of the matched boxes, and the classes of the hardest background boxes."""
    offsets, logits = tf.split(rows[:, 0], [OFFSETS, rows.shape[-1] - OFFSETS], -1)
    labels = tf.cast(targets[..., OFFSETS], tf.int32)
    matched = tf.cast(labels != BACKGROUND, tf.float32)
    misplaced = OFFSETS * keras.losses.huber(targets[..., :OFFSETS], offsets)
    mistaken = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    ranks = tf.argsort(tf.argsort(mistaken * (1 - matched), direction="DESCENDING"))
    matches = tf.maximum(tf.reduce_sum(matched, 1, keepdims=True), 1)
    hard = tf.cast(tf.cast(ranks, tf.float32) < _NEGATIVES_PER_MATCH * matches, tf.float32)
    return tf.reduce_sum(matched * misplaced + tf.maximum(matched, hard) * mistaken) / tf.reduce_sum(matches)


def compute_penalty(skipped: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """Holds the mean of the gates' skipped shares at `target`, and leaves the network to choose which gates skip."""
    allowed = tf.clip_by_value(skipped, tf.minimum(_LEAST_SKIP, target), tf.maximum(_MOST_SKIP, target))
    excess = skipped - tf.stop_gradient(allowed)
    return _PENALTY_WEIGHT * (tf.square(tf.reduce_mean(skipped) - target) + tf.reduce_mean(tf.square(excess)))
