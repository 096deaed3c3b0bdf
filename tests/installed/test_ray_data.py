"""The predictor, alone and on a local cluster."""

import os
import signal
from pathlib import Path

import infer
import numpy as np
import pytest
import ray
from graphs import assert_close, floats, model_bytes
from infer.ray import Predictor

SUMS = model_bytes("""g (float[n, 2] x) => (float[n] sum, float[1, 1] all) <int64[1] axes = {1}> {
    sum = ReduceSum <keepdims = 0> (x, axes) all = ReduceSum(x) }""")


def objects(*rows: object) -> np.ndarray:
    return np.fromiter(rows, object)


def test_columns_become_inputs_and_the_rest_are_kept() -> None:
    a, b, ids = floats([1, 2]), floats([10, 20]), np.arange(2)
    for inputs, columns in [
        (None, {"x": np.column_stack([a, b])}),
        ({"x": "lists"}, {"lists": objects(floats([1, 10]), floats([2, 20]))}),
        ({"x": ["a", "b"]}, {"a": a, "b": b}),
    ]:
        result = Predictor(SUMS, inputs=inputs, outputs={"sum": "total"})({"id": ids, **columns})
        assert list(result) == ["id", "total"]
        assert_close(result["total"], [11, 22])


@pytest.mark.parametrize(
    ("outputs", "batch", "message"),
    [
        (["sum"], {"z": floats([1])}, 'no column "x"; its columns are: z'),
        (["sum"], {"x": objects(floats([1]), floats([1, 2]))}, "differ in shape"),
        (["sum"], {"x": floats([[1, 2]]), "sum": floats([0])}, 'replace the column "sum"'),
        (["all"], {"x": floats([[1, 2], [3, 4]])}, "for a batch of 2 rows"),
    ],
)
def test_a_batch_that_does_not_fit_is_refused(
    outputs: list[str], batch: dict[str, np.ndarray], message: str
) -> None:
    with pytest.raises(infer.Error, match=message):
        Predictor(SUMS, outputs=outputs)(batch)


@pytest.mark.usefixtures("cluster")
def test_threads_follow_the_granted_cpus() -> None:
    source = SUMS

    @ray.remote
    def device(**options: object) -> str:
        return Predictor(source, **options).model.device

    assert "3 threads" in ray.get(device.options(num_cpus=3).remote())
    assert "1 thread" in ray.get(device.options(num_cpus=0.5).remote())
    assert "2 threads" in ray.get(device.options(num_cpus=1).remote(threads=2))


@pytest.mark.usefixtures("cluster")
def test_no_row_is_lost_or_doubled_when_a_worker_is_killed(tmp_path: Path) -> None:
    rows, killed = 2000, tmp_path / "killed"

    def die_once(x: np.ndarray) -> np.ndarray:
        if 1130 in x and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return x

    source = model_bytes("g (int64[n] x) => (int64[n] y) { a = my.DieOnce(x) y = Mul(a, a) }")
    operator = infer.CustomOperator("my", "DieOnce", die_once)
    results = (
        ray.data.from_items([{"id": row, "x": row} for row in range(rows)], override_num_blocks=8)
        .map_batches(
            Predictor,
            fn_constructor_args=[source],
            fn_constructor_kwargs={"custom_operators": [operator]},
            batch_size=50,
            compute=ray.data.ActorPoolStrategy(size=2),
        )
        .take_all()
    )
    assert killed.exists()
    assert sorted((row["id"], row["y"]) for row in results) == [(n, n * n) for n in range(rows)]
