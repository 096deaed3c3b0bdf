"""Loading and running models from Python."""

import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import infer
import ml_dtypes
import numpy as np
import pytest
from graphs import ENDLESS, MODELS, assert_close, context_for, floats, model_bytes

SQUARE = "g (float[rows, ?] x) => (float[rows, ?] y, float[rows, ?] z) { y = Mul(x, x) z = Neg(x) }"


def echo(onnx_type: str, value: object) -> object:
    text = f"g ({onnx_type} x) => ({onnx_type} y) {{ y = Identity(x) }}"
    return context_for(text).run({"x": value})["y"]


def test_reads_a_digit_from_a_path_or_from_bytes() -> None:
    path = MODELS / "digits.onnx"
    for source in (path, str(path), path.read_bytes(), memoryview(bytearray(path.read_bytes()))):
        outputs = infer.Context(infer.Model(source)).run({"image": np.load(MODELS / "digit.npy")})
        assert outputs["probabilities"].argmax() == 3


def test_describes_a_model() -> None:
    model = infer.Model(model_bytes(SQUARE), threads=3)
    [port] = model.inputs
    assert (port.name, port.dtype, port.shape) == ("x", np.float32, ["rows", None])
    assert repr(port) == "<Port x: float32, rows x ?>"
    assert [output.name for output in model.outputs] == ["y", "z"]
    assert model.metadata.operator_counts == {"Mul": 1, "Neg": 1}
    assert "3 threads" in model.device
    for rows in (2, 3):
        infer.Context(model).run({"x": np.ones((rows, 2), np.float32)})
    assert model.statistics().plans_built == 1


@pytest.mark.parametrize(
    ("onnx_type", "dtype"),
    [
        *((name, name) for name in ("bool", "float16", "int8", "int16", "int32", "int64")),
        *((name, name) for name in ("uint8", "uint16", "uint32", "uint64")),
        ("int64", np.longlong),
        ("float", np.float32),
        ("double", np.float64),
        ("bfloat16", ml_dtypes.bfloat16),
        ("float8e4m3fn", ml_dtypes.float8_e4m3fn),
        ("int4", ml_dtypes.int4),
        ("uint4", ml_dtypes.uint4),
    ],
)
def test_every_type_goes_in_and_comes_out(onnx_type: str, dtype: object) -> None:
    x = np.array([-3, 0, 5]).astype(dtype)
    outputs = context_for(f"""g ({onnx_type}[3] x) => ({onnx_type}[3] y, double[3] z) {{
        y = Identity(x) z = Cast <to = 11> (x) }}""").run({"x": x})
    assert outputs["y"].dtype == x.dtype
    assert outputs["y"].tolist() == x.tolist()
    assert_close(outputs["z"], x.astype(np.float64), np.float64)


def test_takes_any_layout() -> None:
    grid = np.arange(24, dtype=np.float32).reshape(4, 6)
    misaligned = np.frombuffer(b"\0" + grid.tobytes(), np.float32, offset=1).reshape(4, 6)
    field = np.array([[(1, 2.0), (3, 4.0)]], "i1, f4")["f1"]
    views = [grid.T, grid[::-1, ::2], np.broadcast_to(grid[0], (3, 6)), grid[:0]]
    context = context_for(SQUARE)
    for x in [*views, grid.astype(">f4"), misaligned, field, memoryview(grid)]:
        assert_close(context.run({"x": x})["y"], np.square(x))


def test_literals_take_the_declared_type_but_keep_their_value() -> None:
    assert_close(echo("float[2]", [1, 2.5]), [1, 2.5])
    assert_close(echo("float", 3), 3)
    assert_close(echo("uint8[n]", (1, 255)), [1, 255], np.uint8)
    assert_close(echo("int64[n]", []), [], np.int64)
    for onnx_type, value, message in [
        ("int64[1]", [1.5], "is float64, but the model needs int64"),
        ("uint8[1]", [256], 'input "x": .*out of bounds'),
        ("float[2]", [[1], [2, 3]], 'input "x": .*inhomogeneous'),
        ("float[1]", np.ones(1), "is float64, but the model needs float32"),
        ("float[1]", np.ones(1, complex), "complex128 are not supported"),
        ("string[1]", [1], "a string is needed, not int"),
    ]:
        with pytest.raises(infer.Error, match=message):
            echo(onnx_type, value)


def test_strings() -> None:
    words = ["naïve", "", "a\0b", "\udcff"]
    assert_close(echo("string[n]", words), words, object)
    for dtype in (str, bytes, object, np.dtypes.StringDType()):
        grid = np.array([["a", "bc"], ["d", "e"]], dtype)
        assert_close(echo("string[2, 2]", grid.T), [["a", "d"], ["bc", "e"]], object)
    assert_close(echo("string", "one"), "one", object)


def test_sequences_maps_and_optionals() -> None:
    first, second = echo("seq(float[n])", [floats([1, 2]), [3]])
    assert_close(first, [1, 2])
    assert_close(second, [3])
    assert not first.flags.writeable
    assert echo("map(int64, string)", {2: "b", 1: "a"}) == {2: "b", 1: "a"}
    maps = [{"a": 0.5}, {"b": 1.5}, {}]
    assert echo("seq(map(string, double))", maps) == maps
    assert echo("optional(float[1])", None) is None
    assert_close(echo("optional(float[1])", [4]), [4])


def test_outputs_own_their_memory_and_inputs_are_let_go() -> None:
    x = floats([[1, 2]])
    references = sys.getrefcount(x)
    context = context_for(SQUARE)
    first = context.run({"x": x})["y"]
    first += 1
    context.run({"x": x * 5})
    assert sys.getrefcount(x) == references
    del context
    gc.collect()
    assert_close(first, [[2, 5]])
    assert not first.flags.owndata


def test_picks_outputs_and_writes_into_arrays() -> None:
    context = context_for(SQUARE)
    x, y = floats([[2, 3]]), np.zeros((1, 2), np.float32)
    assert list(context.run({"x": x}, ["z"])) == ["z"]
    assert context.run({"x": x}, into={"y": y})["y"] is y
    assert_close(y, [[4, 9]])
    for array, message in [
        (x, "overlaps"),
        (np.broadcast_to(y, (1, 2)), "writable"),
        (y.astype(">f4"), "byte order"),
        ([[0, 0]], "NumPy array"),
        (y.T, "needs a contiguous tensor of float32 1x2"),
    ]:
        with pytest.raises(infer.Error, match=message):
            context.run({"x": x}, into={"y": array})


def test_errors_have_kinds(tmp_path: Path) -> None:
    with pytest.raises(infer.Error, match="absent"):
        infer.Model(tmp_path / "absent.onnx")
    with pytest.raises(TypeError):
        infer.Model(3)
    with pytest.raises(infer.UnsupportedError, match="Strange"):
        context_for("g (float x) => (float y) { y = my.Strange(x) }")
    with pytest.raises(infer.OutOfMemoryError):
        context_for(SQUARE, memory_limit=1 << 20).run({"x": np.ones((1000, 1000), np.float32)})
    with pytest.raises(infer.Error, match='no input "w"'):
        context_for(SQUARE).run({"w": [1.0]})
    with pytest.raises(infer.CancelledError):
        context_for(ENDLESS).run({"x": 1.0}, timeout=0.01)
    with pytest.raises(infer.CancelledError):
        infer.Model(model_bytes(SQUARE), load_timeout=1e-9)


def test_checks_a_file(tmp_path: Path) -> None:
    assert infer.check(MODELS / "digits.onnx") == []
    path = tmp_path / "model.onnx"
    path.write_bytes(model_bytes("g (float x) => (float y) { y = my.Strange(x) }"))
    [problem] = infer.check(path)
    assert "Strange" in problem
    assert not infer.check(path, custom_operators=[infer.CustomOperator("my", "Strange", abs)])


def test_another_thread_can_cancel_a_run() -> None:
    context = context_for(ENDLESS)
    done = threading.Event()

    def cancel() -> None:
        while not done.wait(0.005):
            context.cancel()

    with ThreadPoolExecutor() as pool:
        pool.submit(cancel)
        try:
            with pytest.raises(infer.CancelledError, match="cancel"):
                context.run({"x": 1.0})
        finally:
            done.set()


def test_threads_share_a_model() -> None:
    model = infer.Model(model_bytes(SQUARE))

    def square(rows: int) -> float:
        return infer.Context(model).run({"x": np.full((rows, 300), rows, np.float32)})["y"].min()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(square, range(1, 60))) == [rows**2 for rows in range(1, 60)]


def test_a_seed_repeats_random_draws() -> None:
    model = infer.Model(model_bytes("g () => (float[8] y) { y = RandomNormal <shape = [8]> () }"))
    context = infer.Context(model, seed=5)
    first, second = (context.run({})["y"].tolist() for _ in range(2))
    assert first != second
    context.set_seed(5)
    assert context.run({})["y"].tolist() == first


@pytest.mark.parametrize("limit", [0, 1 << 20, None])
def test_manages_the_cache(limit: int | None) -> None:
    model = infer.Model(model_bytes(SQUARE), cache_limit=limit)
    context = infer.Context(model)
    model.prepare({"x": (2, 3)})
    assert model.is_cached({"x": [2, 3]})
    assert not model.is_cached({"x": [2, 3]}, ["y"])
    for rows in (2, 4, 4):
        context.run({"x": np.ones((rows, 3), np.float32)})
    assert (model.statistics().cache_hits, model.statistics().cache_misses) == (2, 1)
    assert model.evict({"x": (2, 3)})
    assert not model.is_cached({"x": (2, 3)})
    assert model.statistics().cache_bytes > 0
    context.release_memory()
    model.release_memory()
    assert model.statistics().cache_bytes == 0
