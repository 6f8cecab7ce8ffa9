"""The validation split: the part of the training samples that a training never fits."""

import numpy as np

from claa_mcu.data.samples import Samples


def hold_out(samples: Samples, share: float, seed: int) -> tuple[Samples, Samples]:
    """The samples to fit, and those to validate on. With one seed, a smaller share lies inside a larger one."""
    order = np.random.default_rng(seed).permutation(len(samples))
    count = max(1, round(share * len(samples)))
    return samples.take(order[count:]), samples.take(order[:count])
