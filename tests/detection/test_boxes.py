import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from claa_mcu.detection.anchors import decode, default_boxes, overlaps, targets
from claa_mcu.detection.boxes import Detection, from_rows
from claa_mcu.detection.precision import mean_average_precision
from claa_mcu.graph.metadata import AnchorGrid, Metadata

GRIDS = (AnchorGrid(4, 2, ((0.2, 0.2), (0.4, 0.2))), AnchorGrid(1, 1, ((0.8, 0.8),)))
ANCHORS = default_boxes(GRIDS)


def test_default_boxes_come_by_row_then_column_then_size():
    expected = [
        [0.15, 0.025, 0.35, 0.225],
        [0.05, 0.025, 0.45, 0.225],
        [0.65, 0.025, 0.85, 0.225],
        [0.1, 0.1, 0.9, 0.9],
    ]
    np.testing.assert_allclose(ANCHORS[[0, 1, 2, 16]], expected, atol=1e-6)


def test_the_grids_travel_in_the_metadata():
    assert Metadata.from_bytes(Metadata(anchors=GRIDS).to_bytes()).anchors == GRIDS


def test_overlap_is_intersection_over_union():
    assert overlaps(np.array([[0, 0, 2, 2]]), np.array([[1, 0, 3, 2], [3, 3, 4, 4]])).tolist() == [[1 / 3, 0]]


@given(st.tuples(*[st.floats(0, 0.5)] * 2), st.tuples(*[st.floats(0.01, 0.5)] * 2), st.integers(0, 2))
def test_a_perfect_prediction_gives_each_object_back_once(corner, size, label):
    box = [*corner, *np.add(corner, size)]
    wanted = targets(np.array([[*box, label]]), ANCHORS)
    np.testing.assert_allclose(decode(wanted[:, :4], ANCHORS)[wanted[:, 4] > 0][0], box, atol=1e-5)
    (found,) = from_rows(np.column_stack([wanted[:, :4], 20 * np.eye(4)[wanted[:, 4].astype(int)]]), ANCHORS)
    np.testing.assert_allclose([*found.box, found.label], [*box, label], atol=1e-5)


def test_precision_counts_misses_false_alarms_and_loose_boxes():
    objects = [np.array([[0, 0, 0.5, 0.5, 0]]), np.empty((0, 5))]
    exact, loose = Detection((0, 0, 0.5, 0.5), 0, 0.5), Detection((0, 0, 0.5, 0.31), 0, 0.5)
    assert mean_average_precision([[exact], []], objects) == pytest.approx((1, 1))
    assert mean_average_precision([[loose], []], objects) == pytest.approx((0.3, 1))
    assert mean_average_precision([[exact], [exact._replace(score=0.9)]], objects) == pytest.approx((0.5, 0.5))
    assert mean_average_precision([[], []], objects) == (0, 0)
