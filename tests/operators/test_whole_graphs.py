"""Graphs that Hypothesis puts together, against TFLite Micro."""

import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.graph_steps import STEPS, grown
from tests.support.running import assert_exact


@settings(max_examples=25)
@given(
    seed=st.integers(0, 2**16),
    dtype=st.sampled_from(["int8", "int8", "int16"]),
    steps=st.lists(st.sampled_from(STEPS), min_size=12, max_size=30),
    options=st.sampled_from([{}, {"optimize": "ram"}, {"kernels": "portable"}]),
)
def test_any_graph_is_exact(seed, dtype, steps, options):
    with tempfile.TemporaryDirectory() as folder:
        assert_exact(grown(seed, dtype, steps), Path(folder), **options)
