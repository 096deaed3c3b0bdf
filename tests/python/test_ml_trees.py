"""Tree ensembles, as files describe them."""

import math
from statistics import NormalDist

import infer
import numpy as np
import pytest
from graphs import assert_close, floats, run_ml, sigmoid

NAN = math.nan
STUMP = {
    "nodes_treeids": [0, 0, 0],
    "nodes_nodeids": [0, 1, 2],
    "nodes_featureids": [0, 0, 0],
    "nodes_values": [1.0, 0.0, 0.0],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
    "nodes_truenodeids": [1, 0, 0],
    "nodes_falsenodeids": [2, 0, 0],
}
VOTES = {
    "target_treeids": [0, 0],
    "target_nodeids": [1, 2],
    "target_ids": [0, 0],
    "target_weights": [1.0, 0.0],
}
BOTH_LEAVES = floats([[0], [2]])


def regress(x: np.ndarray, **changes: object) -> np.ndarray:
    return run_ml("TreeEnsembleRegressor", x, **STUMP | VOTES | changes)[0]


def classify(weights: list[float], ids: list[int], **more: object) -> list[np.ndarray]:
    votes = {
        "class_treeids": [0] * len(ids),
        "class_nodeids": sorted([1, 2] * (len(ids) // 2)),
        "class_ids": ids,
        "class_weights": weights,
    }
    return run_ml("TreeEnsembleClassifier", BOTH_LEAVES, **STUMP, **votes, **more)


@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize("nan_is_true", [0, 1])
@pytest.mark.parametrize("threshold", [1.0, 0.0, math.inf, -math.inf, NAN])
@pytest.mark.parametrize(
    ("mode", "compare"),
    [
        ("LEQ", np.less_equal),
        ("LT", np.less),
        ("GTE", np.greater_equal),
        ("GT", np.greater),
        ("EQ", np.equal),
        ("NEQ", np.not_equal),
    ],
)
def test_modes(
    mode: str, compare: np.ufunc, threshold: float, nan_is_true: int, copies: int
) -> None:
    x = floats([-math.inf, -1e-45, -0.0, 0, 1e-45, 1, 2, math.inf, NAN] * copies)[:, None]
    y = regress(
        x,
        nodes_modes=[f"BRANCH_{mode}", "LEAF", "LEAF"],
        nodes_values=[threshold, 0.0, 0.0],
        nodes_missing_value_tracks_true=[nan_is_true, 0, 0],
    )
    assert_close(y, compare(x, threshold) | (np.isnan(x) & bool(nan_is_true)))


def test_nodes_may_come_in_any_order_with_any_numbers() -> None:
    y = regress(
        BOTH_LEAVES,
        nodes_treeids=[7, -2, 7, 7],
        nodes_nodeids=[50, 0, 9, 3],
        nodes_featureids=[0] * 4,
        nodes_values=[1.0] * 4,
        nodes_modes=["BRANCH_LEQ", "LEAF", "LEAF", "LEAF"],
        nodes_truenodeids=[3, 0, 0, 0],
        nodes_falsenodeids=[9, 0, 0, 0],
        target_treeids=[7, -2, 7, 7],
        target_nodeids=[9, 0, 3, 50],
        target_ids=[0] * 4,
        target_weights=[1.0, 10.0, 2.0, 500.0],
    )
    assert_close(y, [[12], [11]])


def test_input_types_and_shapes() -> None:
    precise = {"nodes_values": None, "nodes_values_as_tensor": np.array([1 + 1e-12, 0, 0])}
    assert_close(regress(np.array([[1 + 1e-13], [1 + 1e-11]]), **precise), [[1], [0]])
    assert_close(regress(np.array([[1], [2]])), [[1], [0]])
    assert_close(regress(floats([1, 5])), [[1]])
    assert_close(regress(np.zeros((0, 1), np.float32)), np.zeros((0, 1)))


@pytest.mark.parametrize(
    ("aggregate", "want"), [("SUM", 8), ("AVERAGE", 4), ("MIN", 3), ("MAX", 5)]
)
def test_aggregates_come_before_base_values(aggregate: str, want: float) -> None:
    two_trees = {name: values * 2 for name, values in (STUMP | VOTES).items()} | {
        "nodes_treeids": [0, 0, 0, 1, 1, 1],
        "target_treeids": [0, 0, 1, 1],
        "target_weights": [3.0, 0.0, 5.0, 0.0],
    }
    settings = {"aggregate_function": aggregate, "n_targets": 2, "base_values": [0.5, 0.25]}
    assert_close(regress(floats([[0]]), **two_trees, **settings), [[want + 0.5, 0.25]])


def test_a_lone_score_is_a_chance_or_a_margin() -> None:
    label, scores = classify([0.3, 0.8], [0, 0], classlabels_strings=["no", "yes"])
    assert_close(label, ["no", "yes"], object)
    assert_close(scores, [[0.7, 0.3], [0.2, 0.8]])
    label, scores = classify([-0.3, 0.3], [0, 0], classlabels_int64s=[5, 7], base_values=[0.1])
    assert_close(label, [5, 7], np.int64)
    assert_close(scores, [[0.2, -0.2], [-0.4, 0.4]])
    label, scores = classify(
        [0.0, 0.3], [0, 0], classlabels_int64s=[5, 7], post_transform="LOGISTIC"
    )
    assert_close(label, [5, 7], np.int64)
    assert_close(scores, sigmoid([[0, 0], [-0.3, 0.3]]))


def test_two_columns_pick_the_larger() -> None:
    label, scores = classify([0.7, 0.3, 0.2, 0.8], [0, 1, 0, 1], classlabels_int64s=[5, 7])
    assert_close(label, [5, 7], np.int64)
    assert_close(scores, [[0.7, 0.3], [0.2, 0.8]])


def test_transforms() -> None:
    def scores(transform: str) -> np.ndarray:
        weights = [0.25, 0.999, 1.0, 0.5]
        return classify(
            weights, [0, 2] * 2, classlabels_int64s=[1, 2, 3], post_transform=transform
        )[1]

    raw = floats([[0.25, 0, 0.999], [1, 0, 0.5]])
    for transform, weights in (("SOFTMAX", np.exp(raw)), ("SOFTMAX_ZERO", np.exp(raw) * (raw > 0))):
        assert_close(scores(transform), weights / weights.sum(1, keepdims=True))
    low, high = (NormalDist().inv_cdf(float(raw[0, column])) for column in (0, 2))
    assert_close(scores("PROBIT"), [[low, -math.inf, high], [math.inf, -math.inf, 0]])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nodes_truenodeids": [0, 0, 0]}, "form a cycle"),
        ({"nodes_truenodeids": [3, 0, 0]}, "tree 0 has no node 3"),
        ({"nodes_nodeids": [0, 1, 1]}, "two nodes numbered 1"),
        ({"nodes_featureids": [1, 0, 0]}, "read feature 1, but the input has 1"),
        ({"nodes_featureids": [-1, 0, 0]}, "reads feature -1"),
        ({"nodes_values": [1.0]}, '"nodes_values" has 1 values, but needs 3'),
        ({"nodes_modes": ["BRANCH", "LEAF", "LEAF"]}, 'unknown mode "BRANCH"'),
        ({"nodes_modes": None}, "no trees"),
        ({"target_ids": [0, 1]}, "votes for target 1"),
        ({"target_treeids": [0, 4]}, "tree 4 has no node 2"),
        ({"n_targets": 0}, "0 targets"),
        ({"base_values": [1.0, 2.0]}, "base_values"),
    ],
)
def test_broken_trees(changes: dict[str, object], message: str) -> None:
    with pytest.raises(infer.Error, match=message):
        regress(BOTH_LEAVES, **changes)


SETS = {
    "n_targets": 1,
    "tree_roots": [0],
    "nodes_modes": np.array([6, 6], np.uint8),
    "nodes_featureids": [0, 0],
    "nodes_splits": floats([0, 0]),
    "nodes_truenodeids": [0, 1],
    "nodes_trueleafs": [1, 1],
    "nodes_falsenodeids": [1, 2],
    "nodes_falseleafs": [0, 1],
    "nodes_missing_value_tracks_true": [0, 1],
    "membership_values": floats([9, 2, 5, 7, 3, NAN, 4, NAN]),
    "leaf_targetids": [0, 0, 0],
    "leaf_weights": floats([1, 2, 3]),
}


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_set_membership(dtype: type) -> None:
    x = np.array([*range(1, 11), 2.5, NAN] * 3, dtype)[:, None]
    want = np.array([3, 1, 1, 2, 1, 3, 1, 3, 1, 3, 3, 2] * 3)[:, None]
    assert_close(run_ml("TreeEnsemble", x, **SETS)[0], want, dtype)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tree_roots": [2]}, "no node 2"),
        ({"nodes_falsenodeids": [1, 3]}, "no leaf 3"),
        ({"nodes_falsenodeids": [0, 2]}, "form a cycle"),
        ({"membership_values": floats([1, NAN])}, "too few sets"),
        ({"nodes_modes": np.array([6, 7], np.uint8)}, "unknown mode 7"),
        ({"post_transform": 5}, "cannot be 5"),
    ],
)
def test_broken_indexed_trees(changes: dict[str, object], message: str) -> None:
    with pytest.raises(infer.Error, match=message):
        run_ml("TreeEnsemble", BOTH_LEAVES, **SETS | changes)
