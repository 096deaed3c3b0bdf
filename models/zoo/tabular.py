"""Pipelines of scikit-learn, LightGBM and XGBoost, as their converters write them by default."""

from pathlib import Path

import numpy as np
import onnx
import onnxmltools
import skl2onnx
from cases import Feed, case, rng
from lightgbm import LGBMClassifier, LGBMRegressor
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx.common import data_types
from sklearn import (
    calibration,
    cluster,
    compose,
    decomposition,
    ensemble,
    impute,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
)
from sklearn.base import BaseEstimator
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier, XGBRegressor

NAMES = np.array(["setosa", "versicolor", "virginica", "other"])


def table(classes: int, missing: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their classes; or, for no classes, a number to predict."""
    rows, labels = make_classification(
        600, 12, n_informative=6, n_classes=max(classes, 2), random_state=0
    )
    targets = labels if classes else rows[:, 0] * rows[:, 1] + labels
    rows[rng.random(rows.shape) < missing] = np.nan
    return rows.astype(np.float32), targets


def estimator_case(
    name: str,
    estimator: BaseEstimator,
    classes: int,
    *,
    missing: float = 0,
    named: bool = False,
) -> None:
    def build(model: Path) -> list[Feed]:
        np.random.seed(0)
        rows, targets = table(classes, missing)
        estimator.fit(rows[:400], NAMES[targets[:400]] if named else targets[:400])
        inputs = [("X", FloatTensorType([None, rows.shape[1]]))]
        if name.startswith("lightgbm"):
            converted = onnxmltools.convert_lightgbm(estimator, initial_types=inputs)
        elif name.startswith("xgboost"):
            converted = onnxmltools.convert_xgboost(estimator, initial_types=inputs)
        else:
            converted = skl2onnx.to_onnx(
                estimator, rows[:1], target_opset={"ai.onnx.ml": 3, "": 21}
            )
        onnx.save(converted, model)
        return [{"X": rows[400:401]}, {"X": rows[400:]}]

    case(tolerance=1e-4, name=name)(build)


estimator_case("lightgbm_binary", LGBMClassifier(verbose=-1), 2, missing=0.1, named=True)
estimator_case("lightgbm_classes", LGBMClassifier(verbose=-1), 4, missing=0.1)
estimator_case("lightgbm_regression", LGBMRegressor(verbose=-1), 0, missing=0.1)
estimator_case("xgboost_binary", XGBClassifier(), 2, missing=0.1)
estimator_case("xgboost_classes", XGBClassifier(), 3, missing=0.1)
estimator_case("xgboost_regression", XGBRegressor(), 0, missing=0.1)
estimator_case("sklearn_forest_binary", ensemble.RandomForestClassifier(31), 2)
estimator_case("sklearn_forest_classes", ensemble.RandomForestClassifier(31), 4, named=True)
estimator_case("sklearn_extra_trees", ensemble.ExtraTreesRegressor(20), 0)
estimator_case("sklearn_boosting_binary", ensemble.GradientBoostingClassifier(), 2)
estimator_case("sklearn_boosting_classes", ensemble.GradientBoostingClassifier(), 3)
estimator_case("sklearn_adaboost", ensemble.AdaBoostClassifier(n_estimators=8), 3)
estimator_case("sklearn_isolation", ensemble.IsolationForest(n_estimators=5), 0)
estimator_case("sklearn_svc_binary", svm.SVC(), 2)
estimator_case("sklearn_svc_votes", svm.SVC(kernel="poly"), 4, named=True)
estimator_case("sklearn_svc_probabilities", svm.SVC(probability=True), 4)
estimator_case("sklearn_svr", svm.SVR(kernel="sigmoid"), 0)
estimator_case("sklearn_one_class", svm.OneClassSVM(), 0)
estimator_case("sklearn_calibrated", calibration.CalibratedClassifierCV(svm.LinearSVC(), cv=2), 3)
estimator_case("sklearn_ridge", linear_model.Ridge(), 0)
estimator_case("sklearn_bayes", naive_bayes.GaussianNB(), 3, named=True)
estimator_case("sklearn_neighbors", neighbors.KNeighborsClassifier(), 3)
estimator_case("sklearn_perceptrons", neural_network.MLPClassifier(max_iter=20), 3)
estimator_case("sklearn_clusters", make_pipeline(decomposition.PCA(5), cluster.KMeans(4)), 0)
estimator_case(
    "sklearn_logistic",
    make_pipeline(
        impute.SimpleImputer(),
        preprocessing.StandardScaler(),
        preprocessing.Normalizer(),
        linear_model.LogisticRegression(),
    ),
    2,
    missing=0.1,
)


@case(tolerance=1e-4)
def sklearn_columns(model: Path) -> list[Feed]:
    """Columns of strings, each encoded in its own way."""
    rows = NAMES[rng.integers(0, 4, (200, 3))].astype(object)
    columns = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), [0, 1]),
        (preprocessing.OrdinalEncoder(), [2]),
    )
    pipeline = make_pipeline(columns, linear_model.LogisticRegression()).fit(rows, rows[:, 0])
    inputs = [("X", data_types.StringTensorType([None, 3]))]
    onnx.save(skl2onnx.convert_sklearn(pipeline, initial_types=inputs), model)
    rows[0, 1] = "unseen"
    return [{"X": rows[:20]}]


@case(tolerance=1e-4)
def sklearn_text(model: Path) -> list[Feed]:
    texts = np.array([" ".join(NAMES[rng.integers(0, 4, 7)]) for _ in range(60)], object)
    pipeline = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), lowercase=False), naive_bayes.MultinomialNB()
    )
    pipeline.fit(texts, [text[:3] for text in texts])
    inputs = [("X", data_types.StringTensorType([None, 1]))]
    onnx.save(skl2onnx.convert_sklearn(pipeline, initial_types=inputs), model)
    return [{"X": texts[:9, None]}]
