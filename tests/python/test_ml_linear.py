"""Linear models and support vector machines."""

from itertools import combinations

import infer
import numpy as np
import pytest
from graphs import assert_close, floats, run_ml, sigmoid

X = floats([[1, 2], [-3, 0.5], [0.25, -1]])
VECTORS = floats([[1, 0], [0.5, 2], [-1, 1], [-2, 0], [0, -1]])
COEFFICIENTS = floats([[1, 0.5, -1, -0.5, -2], [0.5, 1, 2, 0.25, -1]])
SVC = {
    "support_vectors": VECTORS.ravel().tolist(),
    "coefficients": COEFFICIENTS.ravel().tolist(),
    "vectors_per_class": [2, 2, 1],
    "rho": [0.1, -0.2, 0.3],
    "classlabels_strings": ["a", "b", "c"],
}


def test_linear_regressor() -> None:
    settings = {"coefficients": [1.0, 2.0, 3.0, 4.0], "intercepts": [0.5, -1.0], "targets": 2}
    want = X @ floats([[1, 3], [2, 4]]) + [0.5, -1]
    assert_close(run_ml("LinearRegressor", X, **settings)[0], want)
    assert_close(run_ml("LinearRegressor", np.array([1, 2]), **settings)[0], want[:1])


def test_linear_classifier() -> None:
    weights = VECTORS[[0, 3, 1]]
    label, scores = run_ml(
        "LinearClassifier",
        X,
        coefficients=weights.ravel().tolist(),
        classlabels_ints=[7, 8, 9],
        post_transform="LOGISTIC",
    )
    assert_close(label, [9, 8, 7], np.int64)
    assert_close(scores, sigmoid(X @ weights.T))


def test_linear_classifier_with_one_row_for_two_classes() -> None:
    settings = {"coefficients": [1.0, 0.0], "intercepts": [0.0], "classlabels_ints": [5, 7]}
    label, scores = run_ml("LinearClassifier", X, **settings)
    assert_close(label, [7, 5, 7], np.int64)
    assert_close(scores, [[0, 1], [4, -3], [0.75, 0.25]])


@pytest.mark.parametrize(
    ("kernel", "values"),
    [
        ("LINEAR", X @ VECTORS.T),
        ("POLY", (0.5 * X @ VECTORS.T + 0.25) ** 3),
        ("SIGMOID", np.tanh(0.5 * X @ VECTORS.T + 0.25)),
        ("RBF", np.exp(-0.5 * ((X[:, None] - VECTORS) ** 2).sum(2))),
    ],
)
def test_svm_regressor(kernel: str, values: np.ndarray) -> None:
    settings = {
        "support_vectors": SVC["support_vectors"],
        "coefficients": COEFFICIENTS[0].tolist(),
        "n_supports": 5,
        "rho": [0.1],
        "kernel_type": kernel,
        "kernel_params": [0.5, 0.25, 3.0],
    }
    want = values @ COEFFICIENTS[:1].T + 0.1
    assert_close(run_ml("SVMRegressor", X, **settings)[0], want)
    assert_close(run_ml("SVMRegressor", X, **settings, one_class=1)[0], np.sign(want))


def test_radial_kernel_of_unscaled_features_loses_nothing() -> None:
    [y] = run_ml(
        "SVMRegressor",
        floats([[90001.5], [-7.25]]),
        support_vectors=[90001.0, -7.0],
        coefficients=[1.0, 1.0],
        n_supports=2,
        rho=[0.0],
        kernel_type="RBF",
        kernel_params=[1.0, 0.0, 0.0],
    )
    assert_close(y, np.exp([[-0.25], [-0.0625]]))


def pair_scores() -> np.ndarray:
    owner = np.repeat(range(3), SVC["vectors_per_class"])
    weights = [
        COEFFICIENTS[j - 1] * (owner == i) + COEFFICIENTS[i] * (owner == j)
        for i, j in combinations(range(3), 2)
    ]
    return X @ VECTORS.T @ np.transpose(weights) + SVC["rho"]


def test_svm_classifier_votes_in_pairs() -> None:
    label, scores = run_ml("SVMClassifier", X, **SVC)
    assert_close(scores, pair_scores())
    winners = np.where(pair_scores() > 0, [0, 0, 1], [1, 2, 2])
    assert label.tolist() == ["abc"[np.bincount(row).argmax()] for row in winners]
    assert len(set(label)) == 3


def test_svm_classifier_recovers_consistent_chances() -> None:
    chances = np.array([0.2, 0.5, 0.3])
    odds = [float(np.log(b / a)) for a, b in combinations(chances, 2)]
    _, scores = run_ml("SVMClassifier", X, **SVC, prob_a=[0.0] * 3, prob_b=odds)
    np.testing.assert_allclose(scores, [chances] * 3, atol=0.005)  # Where LIBSVM stops.


def test_binary_svm_classifier() -> None:
    label, scores = run_ml(
        "SVMClassifier",
        floats([[-0.3], [0.4]]),
        coefficients=[1.0, -1.0],
        support_vectors=[2.0, 1.0],
        vectors_per_class=[1, 1],
        rho=[0.0],
        classlabels_ints=[5, 7],
    )
    assert_close(label, [7, 5], np.int64)
    assert_close(scores, [[0.3, -0.3], [-0.4, 0.4]])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"vectors_per_class": [2, 3]}, "a count for each of the 3 classes"),
        ({"vectors_per_class": [7, -3, 1]}, "a count for each of the 3 classes"),
        ({"rho": [0.1]}, '"rho" has 1 values, but needs 3'),
        ({"support_vectors": [1.0] * 9}, "do not make 5 equal rows"),
        ({"support_vectors": [1.0] * 15}, "SVMClassifier"),
        ({"coefficients": [1.0] * 8}, "SVMClassifier"),
        ({"coefficients": [1.0] * 12}, "SVMClassifier"),
        ({"prob_a": [1.0] * 3}, '"prob_b" is missing'),
        ({"classlabels_ints": [1, 2, 3]}, "exactly one of"),
    ],
)
def test_broken_svm(changes: dict[str, object], message: str) -> None:
    with pytest.raises(infer.Error, match=message):
        run_ml("SVMClassifier", X, **SVC | changes)
