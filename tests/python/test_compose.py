"""Models that are selected, fixed, composed or differentiated from others."""

import pickle
from collections.abc import Callable

import infer
import numpy as np
import onnx
import pytest
from graphs import MODELS, assert_close, floats, model_bytes

LAYERS = """g (float[n, 2] x, float[n, 2] shift, float scale) => (float[n, 2] y, float[n, 2] other)
        <float[2, 2] w = {1, 2, 3, -4}, float scale = {2}> {
    product = MatMul(x, w)
    hidden = Relu(product)
    scaled = Mul(hidden, scale)
    y = Add(scaled, shift)
    other = Neg(x) }"""
X = floats([[1, 1]])


def load(text: str = LAYERS, **options: object) -> infer.Model:
    return infer.Model(model_bytes(text), **options)


def run(model: infer.Model, **inputs: object) -> dict[str, np.ndarray]:
    return infer.Context(model).run(inputs)


def names(ports: list[infer.Port]) -> list[str]:
    return [port.name for port in ports]


def test_selects_a_tensor_that_fusion_would_remove() -> None:
    part = infer.select(load(), ["product", "w"])
    assert (names(part.inputs), names(part.outputs)) == (["x"], ["product", "w"])
    assert (part.outputs[0].dtype, part.outputs[0].type) == (None, "any type")
    assert_close(run(part, x=X)["product"], [[4, -2]])
    assert_close(run(part, x=X)["w"], [[1, 2], [3, -4]])
    assert [step.op for step in infer.inspect(infer.select(part, ["product"]), {"x": X}).steps] == [
        "MatMul"
    ]


def test_feeds_an_inner_tensor_and_skips_what_made_it() -> None:
    part = infer.select(load(), ["y"], ["hidden"])
    assert names(part.inputs) == ["shift", "scale", "hidden"]
    assert_close(run(part, hidden=floats([[1, -1]]), shift=X)["y"], [[3, -1]])
    assert_close(run(part, hidden=floats([[1, -1]] * 3), shift=X, scale=1)["y"], [[2, 0]] * 3)
    with pytest.raises(infer.Error, match=r'Mul "scaled".*float64'):
        run(part, hidden=np.ones((1, 2)), shift=X)
    with pytest.raises(infer.Error, match='"x", which an earlier selection left out'):
        infer.select(part, ["other"])
    with pytest.raises(infer.UnsupportedError, match='type of input "hidden"'):
        part.prepare({"hidden": (1, 2), "shift": (1, 2)})


def test_an_input_that_is_named_and_not_needed_is_optional() -> None:
    part = infer.select(load(), ["other"], ["shift"])
    assert_close(run(part, x=X)["other"], -X)
    assert_close(run(part, x=X, shift=X)["other"], -X)


def test_cuts_through_nodes_with_several_results_and_subgraphs() -> None:
    model = load("""g (float[4] x, bool c) => (float[2] y) {
        a, b = Split <num_outputs = 2> (x)
        y = If (c) <then_branch = t () => (float[2] r) { r = Sub(a, b) },
                    else_branch = e () => (float[2] s) { s = Neg(a) }> }""")
    part = infer.select(model, inputs=["a"])
    assert_close(run(part, x=floats([1, 2, 3, 4]), c=np.array(True), a=X[0])["y"], [-2, -3])
    assert names(infer.select(model, inputs=["a", "b"]).inputs) == ["c", "a", "b"]


def test_fixes_inputs_and_folds_what_follows() -> None:
    x = X.copy()
    fixed = infer.fix(load(), {"x": x, "scale": 3})
    x[:] = 0
    assert names(fixed.inputs) == ["shift"]
    assert_close(run(fixed, shift=X)["y"], [[13, 1]])
    assert "MatMul" not in [step.op for step in infer.inspect(fixed, {"shift": X}).steps]
    assert_close(run(pickle.loads(pickle.dumps(fixed)), shift=X)["y"], [[13, 1]])


def test_fixes_dimensions_and_shapes() -> None:
    fixed = infer.fix(load(), dimensions={"n": 3})
    assert (fixed.inputs[0].shape, fixed.outputs[0].shape) == ([3, 2], [3, 2])
    three = np.ones((3, 2), np.float32)
    assert infer.inspect(fixed, {"x": three, "shift": three}).guards == []
    with pytest.raises(infer.Error, match="has shape 1x2, but the model declares 3 x 2"):
        run(fixed, x=X, shift=X)
    shaped = infer.fix(load(), shapes={"shift": (1, 2)})
    assert [port.shape for port in shaped.inputs[:2]] == [["n", 2], [1, 2]]


def test_composes_and_optimizes_across_the_seam() -> None:
    first = load("g (float[2, 3] x) => (float[3, 2] t) { t = Transpose(x) }")
    second = load("g (float[3, 2] u) => (float[2, 3] y) { v = Transpose(u) y = Exp(v) }")
    both = infer.compose(first, second)
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert (names(both.inputs), names(both.outputs)) == (["x"], ["y"])
    assert_close(run(both, x=x)["y"], np.exp(x))
    assert [step.op for step in infer.inspect(both, {"x": x}).steps] == ["Exp"]
    assert_close(run(infer.select(both, ["t"]), x=x)["t"], x.T)
    assert_close(run(infer.select(both, inputs=["v"]), v=x)["y"], np.exp(x))
    with pytest.raises(infer.Error, match='"u" has shape 2x3, but the model declares 3 x 2'):
        run(infer.compose(second, second), u=x.T)


def test_composes_a_model_with_itself() -> None:
    model = load()
    twice = infer.compose(model, model, {"y": "x"})
    assert (names(twice.inputs), names(twice.outputs)) == (["x", "shift", "scale"], ["y", "other"])
    assert_close(run(twice, x=X, shift=X)["y"], [[25, 29]])
    assert_close(run(pickle.loads(pickle.dumps(twice)), x=X, shift=X)["other"], [[-9, -1]])
    with pytest.raises(infer.Error, match='2 parts of the model have a tensor "hidden"'):
        infer.select(twice, ["hidden"])


def test_a_derived_model_keeps_a_growing_state() -> None:
    model = load("""g (float[b, n] x, float[b, t] past) => (float[b, n] y, float[b, u] present) {
        present = Concat <axis = 1> (past, x)
        y = Neg(x) }""")
    context = infer.Context(infer.fix(model, dimensions={"b": 1}))
    context.keep_state()
    assert context.state_links()[0].axis == 1
    for _ in range(3):
        context.run({"x": X})
    assert context.state_length() == 6


def test_derived_models_share_weights_and_their_packed_forms() -> None:
    source = onnx.load_from_string(
        model_bytes("g (float[n, 1024] x) => (float[n, 1024] y) { h = MatMul(x, w) y = Relu(h) }")
    )
    w = np.random.default_rng(0).normal(size=(1024, 1024)).astype(np.float32)
    source.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
    model = infer.Model(source.SerializeToString())
    run(model, x=w[:2])
    before = model.statistics()
    derived = [
        infer.select(model, ["h"]),
        infer.fix(model, dimensions={"n": 2}),
        infer.compose(model, model),
    ]
    for each in derived:
        run(each, x=w[:2])
    assert model.statistics().weights_packed == before.weights_packed
    assert model.statistics().bytes_in_use < before.bytes_in_use + w.nbytes / 10


def test_gradients_of_inputs_inner_tensors_and_weights() -> None:
    model = infer.gradient(load(), "y", ["hidden", "x", "w", "scale", "product"])
    assert names(model.inputs) == ["x", "shift", "scale", "y.gradient"]
    outputs = infer.Context(model).run({"x": X, "shift": X, "y.gradient": [[1, 10]]})
    assert_close(outputs["y"], [[9, 1]])
    assert_close(outputs["hidden.gradient"], [[2, 20]])
    assert_close(outputs["product.gradient"], [[2, 0]])
    assert_close(outputs["x.gradient"], [[2, 6]])
    assert_close(outputs["w.gradient"], [[2, 0], [2, 0]])
    assert_close(outputs["scale.gradient"], 4)
    assert_close(run(model, x=X, shift=X)["hidden.gradient"], [[2, 2]])


def test_forces_and_their_gradient() -> None:
    energy = load("g (float[n] x, float[n] idle) => (float[n] e) { s = Mul(x, x) e = Mul(s, x) }")
    forces = infer.gradient(energy, "e", ["x", "idle"])
    stiffness = infer.make_model({"force": infer.call(forces)["x.gradient"]})
    stiffness = infer.gradient(stiffness, "force", ["x"])
    outputs = run(stiffness, x=floats([1, 2]), idle=X[0])
    assert_close(outputs["force"], [3, 12])
    assert_close(outputs["x.gradient"], [6, 12])
    assert_close(run(forces, x=floats([1, 2]), idle=X[0])["idle.gradient"], [0, 0])


def test_a_gradient_is_inspected_and_compared_like_any_model() -> None:
    model = infer.gradient(infer.Model(MODELS / "digits.onnx"), "/7/Gemm_output_0", ["image"])
    inputs = {"image": np.random.default_rng(0).random((3, 1, 8, 8), np.float32)}
    assert all(output.matches for output in infer.compare(model, inputs).outputs)
    assert "reference" not in [step.kernel for step in infer.inspect(model, inputs).steps]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda m: infer.select(m, ["scal"]), 'no tensor "scal"; it has "scale", "scaled"'),
        (lambda m: infer.select(m, ["y", "y"]), 'two outputs are named "y"'),
        (lambda m: infer.select(m, inputs=["z"]), 'no tensor "z"'),
        (lambda m: infer.fix(m, {"hidden": X}), 'no input "hidden"'),
        (lambda m: infer.fix(m, {"x": np.ones((1, 2))}), '"x" is float64'),
        (lambda m: infer.fix(m, {"x": X}, {"n": 2}), '"x" has shape 1x2'),
        (lambda m: infer.fix(m, dimensions={"m": 2}), 'has a dimension "m"'),
        (lambda m: infer.fix(m, dimensions={"n": -2}), "cannot have the size -2"),
        (lambda m: infer.fix(m, shapes={"x": (2, 3)}), '"x" has shape 2x3'),
        (lambda m: infer.fix(m, shapes={"x": (-1, 2)}), "negative"),
        (lambda m: infer.compose(m, m), "say which to wire"),
        (lambda m: infer.compose(m, m, {"z": "x"}), 'no output "z"'),
        (lambda m: infer.compose(m, m, {"y": "z"}), 'no input "z"'),
        (lambda m: infer.compose(m, m, [("y", "x"), ("other", "x")]), '"x" is wired twice'),
        (lambda m: infer.gradient(m, "y", []), "needs something"),
        (lambda m: infer.gradient(m, "y", ["z"]), 'no tensor "z"'),
    ],
)
def test_mistakes_are_named(make: Callable[[infer.Model], infer.Model], message: str) -> None:
    with pytest.raises(infer.Error, match=message):
        make(load())


def test_what_has_no_gradient_is_named() -> None:
    model = load("""g (float[2, 2] x, int64[2] i) => (float d, int64[2] j) {
        [volume] d = Det(x)
        j = Neg(i) }""")
    inputs = {"x": np.eye(2, dtype=np.float32), "i": [1, 2]}
    with pytest.raises(infer.UnsupportedError, match='no gradient rule for Determinant "volume"'):
        run(infer.gradient(model, "d", ["x"]), **inputs)
    with pytest.raises(infer.Error, match='with respect to "i", which is int64'):
        run(infer.gradient(model, "d", ["i"]), **inputs)
