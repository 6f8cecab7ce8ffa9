"""Muon for convolution kernels and Adam for the rest: it needs fewer epochs than either Adam or SGD alone."""

from claa_mcu.nn.backend import keras, tf

_MOMENTUM = 0.9
# Adam's step is absolute and Muon's is a share of the kernel's norm; this ratio lets one rate serve both.
_ADAM_SHARE = 0.25
# Keller Jordan's quintic Newton-Schulz iteration, which takes all singular values near 1 in a few steps.
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 4


class Muon(keras.optimizers.Adam):
    """Turns each kernel by `rate` of its norm along its orthogonalised momentum. The norm stays, in place of decay."""

    def __init__(self, kernels: list[tf.Variable]) -> None:
        super().__init__(jit_compile=False)
        self._kernels = {self._var_key(kernel) for kernel in kernels}

    def set_rate(self, rate: tf.Tensor) -> None:
        self.learning_rate.assign(_ADAM_SHARE * rate)

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable) -> None:
        key = self._var_key(variable)
        if key not in self._kernels:
            super().update_step(gradient, variable)
            return
        momentum = self._momentums[self._index_dict[key]]
        momentum.assign(_MOMENTUM * momentum + gradient)
        direction = _orthogonalised(gradient + _MOMENTUM * momentum)
        norm = tf.norm(variable)
        moved = variable - self.learning_rate / _ADAM_SHARE * norm * direction
        variable.assign(norm * tf.math.l2_normalize(moved))


def _orthogonalised(gradient: tf.Tensor) -> tf.Tensor:
    """Of norm 1, with the singular values of the (inputs, filters) matrix evened out."""
    a, b, c = _NEWTON_SCHULZ
    matrix = tf.math.l2_normalize(tf.reshape(gradient, (-1, gradient.shape[-1])), epsilon=1e-30)
    for _ in range(_ITERATIONS):
        gram = tf.matmul(matrix, matrix, transpose_a=True)
        matrix = a * matrix + matrix @ (b * gram + c * gram @ gram)
    return tf.reshape(tf.math.l2_normalize(matrix), gradient.shape)
