"""The operators that `operators.py` times, each on a small and a large input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import onnx
from onnx import TensorProto, helper

Shape = tuple[int, ...]
# A size is given twice, and this picks the one for the small or the large case.
Pick = Callable[[Any, Any], Any]

rng = np.random.default_rng(0)


@dataclass
class Weight:
    """An operand that is a constant of the model, and not an input."""

    value: np.ndarray


class Case:
    """One node, whose operator is the first word of the name. `outputs` says how many it has."""

    def __init__(
        self, name: str, *operands: np.ndarray | Weight | None, **attributes: object
    ) -> None:
        self.name = name
        self.op = name.split()[0]
        self.operands = operands
        self.outputs = cast(int, attributes.pop("outputs", 1))
        self.attributes: dict[str, Any] = attributes


def floats(*shape: int, dtype: type = np.float32) -> np.ndarray:
    return rng.standard_normal(shape, np.float32).astype(dtype)


def uniform(low: float, high: float, *shape: int) -> np.ndarray:
    return rng.uniform(low, high, shape).astype(np.float32)


def integers(end: int, *shape: int, dtype: type = np.int64) -> np.ndarray:
    return rng.integers(0, end, shape).astype(dtype)


def weight(*shape: int) -> Weight:
    return Weight(floats(*shape) * np.float32(np.prod(shape[1:]) ** -0.5))


def ints(*values: int) -> Weight:
    return Weight(np.array(values, np.int64))


def scalar(value: float, dtype: type = np.float32) -> Weight:
    return Weight(np.array(value, dtype))


def element_wise(pick: Pick) -> Iterator[Case]:
    shape = pick((1, 16, 64), (8, 256, 512))
    x, y, positive = floats(*shape), floats(*shape), uniform(0.1, 4, *shape)
    mask, other = x > 0, y > 0
    for op in ("Relu", "Sigmoid", "Tanh", "Erf", "Gelu", "Exp", "Softplus", "Elu", "Mish", "Sin"):
        yield Case(op, x)
    for op in ("Atan", "Round", "IsNaN"):
        yield Case(op, x)
    yield Case("Log", positive)
    yield Case("Sqrt", positive)
    yield Case("Pow", positive, scalar(1.7))
    yield Case("Add", x, y)
    yield Case("Mul by a row", x, floats(shape[-1]))
    yield Case("Div by a column", x, positive[..., :1].copy())
    yield Case("Clip", x, scalar(0), scalar(1))
    yield Case("Mod float32", x, positive, fmod=1)
    yield Case("Less", x, y)
    yield Case("Where", mask, x, y)
    yield Case("And", mask, other)
    yield Case("Not", mask)
    yield Case("Add float16", x.astype(np.float16), y.astype(np.float16))
    yield Case("Sigmoid float16", x.astype(np.float16))
    yield Case("Mul float64", x.astype(np.float64), y.astype(np.float64))
    for dtype in (np.int16, np.int32, np.uint32, np.int64):
        pair = integers(99, *shape, dtype=dtype), integers(99, *shape, dtype=dtype)
        yield Case(f"Add {dtype.__name__}", *pair)
    ids = integers(1000, *shape)
    yield Case("Div int64", ids, scalar(7, np.int64))
    yield Case("Equal int64", ids, scalar(7, np.int64))
    yield Case("BitShift uint64", ids.astype(np.uint64), scalar(3, np.uint64), direction="LEFT")
    yield Case("Cast to float16", x, to=TensorProto.FLOAT16)
    yield Case("Cast from float16", x.astype(np.float16), to=TensorProto.FLOAT)
    yield Case("Cast to int64", x, to=TensorProto.INT64)
    yield Case("Cast from int64", ids, to=TensorProto.FLOAT)
    yield Case("Cast from uint8", ids.astype(np.uint8), to=TensorProto.FLOAT)
    yield Case("QuantizeLinear", x, scalar(0.05), scalar(128, np.uint8))
    yield Case("DequantizeLinear", ids.astype(np.uint8), scalar(0.05), scalar(128, np.uint8))


def movement(pick: Pick) -> Iterator[Case]:
    c, n = pick((8, 12), (64, 112))
    image = floats(1, c, n, n)
    matrix = floats(*pick((16, 64), (1024, 1024)))
    yield Case("Transpose matrix", matrix)
    yield Case("Transpose float16", matrix.astype(np.float16))
    yield Case("Transpose int64", matrix.astype(np.int64))
    yield Case("Transpose to channels last", image, perm=[0, 2, 3, 1])
    yield Case("Transpose heads", image, perm=[0, 2, 1, 3])
    yield Case(
        "Transpose uint8 photo", integers(256, 6 * n, 6 * n, 3, dtype=np.uint8), perm=[2, 0, 1]
    )
    yield Case("Concat channels", image, image + 1, axis=1)
    yield Case("Concat pairs", image[..., None], image[..., None] + 1, axis=4)
    yield Case("Split", image, axis=3, num_outputs=2, outputs=2)
    yield Case("Slice", image, ints(1, 1), ints(-1, -1), ints(2, 3))
    yield Case("Slice by twos", image, ints(0, 0), ints(n, n), ints(2, 3), ints(2, 2))
    yield Case("Slice backward", image, ints(-1), ints(-n - 1), ints(3), ints(-1))
    for mode in ("constant", "reflect", "edge"):
        yield Case(f"Pad {mode}", image, ints(0, 0, 2, 2, 0, 0, 2, 2), mode=mode)
    yield Case("Tile", image, ints(1, 1, 2, 2))
    yield Case("Expand rows", floats(c, 1, n), ints(c, n, n))
    yield Case("Expand columns", floats(c, n, 1), ints(c, n, n))
    yield Case("DepthToSpace", image, blocksize=2)
    yield Case("DepthToSpace CRD", image, blocksize=2, mode="CRD")
    yield Case("SpaceToDepth", image, blocksize=2)
    yield Case("Trilu", matrix)
    yield Case("ReverseSequence", image[0], integers(c, n) + 1)
    yield Case("OneHot", integers(n, c, n), scalar(n, np.int64), Weight(np.array([0, 1], "f")))


def indexing(pick: Pick) -> Iterator[Case]:
    rows, columns = pick((16, 64), (1024, 1024))
    x = floats(rows, columns)
    shuffled = rng.permuted(np.tile(np.arange(columns), (rows, 1)), axis=1)
    some_rows = rng.permutation(rows)[: rows // 2, None]
    points = np.stack(np.divmod(rng.permutation(x.size)[: x.size // 8], columns), axis=1)
    yield Case("Gather rows", x, integers(rows, rows))
    yield Case("Gather columns", x, integers(columns, columns // 2), axis=1)
    yield Case("GatherElements", x, shuffled, axis=1)
    yield Case("GatherND", x, points)
    yield Case("ScatterElements", x, shuffled, x + 1, axis=1)
    yield Case("ScatterElements add", x, integers(rows, rows, columns), x + 1, reduction="add")
    yield Case("ScatterND rows", x, some_rows, floats(rows // 2, columns))
    yield Case("ScatterND points", x, points, floats(len(points)))
    yield Case("NonZero", x > 1)
    yield Case("Compress", x, floats(rows) > 0, axis=0)
    yield Case("Unique", integers(columns, rows * 32), outputs=3)
    yield Case("TopK of rows", x, ints(5), outputs=2)
    yield Case("TopK of one row", floats(1, rows * 128), ints(columns // 2), outputs=2)
    yield Case("TopK sort", x[:64].copy(), ints(columns), outputs=2)


def reductions(pick: Pick) -> Iterator[Case]:
    x = floats(*pick((1, 8, 12, 12), (4, 64, 64, 64)))
    ids = integers(100, *x.shape)
    for op in ("ReduceSum", "ReduceMax"):
        yield Case(f"{op} last", x, ints(3))
        yield Case(f"{op} channels", x, ints(1))
        yield Case(f"{op} all", x)
    yield Case("ReduceSum triples", floats(x.size // 3, 3), ints(1))
    yield Case("ReduceMean pixels", x, ints(2, 3))
    yield Case("ReduceMean apart", x, ints(0, 2, 3))
    yield Case("ReduceMean float16", x.astype(np.float16), ints(3))
    yield Case("ReduceL2", x, ints(3))
    yield Case("ReduceLogSumExp", x, ints(3))
    yield Case("ReduceSum int64", ids, ints(3))
    yield Case("ReduceMax int32", ids.astype(np.int32), ints(1))
    yield Case("ReduceSum float64", x.astype(np.float64), ints(3))
    yield Case("ArgMax last", x.reshape(len(x) * x.shape[1], -1), axis=1)
    yield Case("ArgMax of eight", x.reshape(-1, 8), axis=1)
    yield Case("ArgMax channels", x, axis=1)
    yield Case("CumSum last", x, scalar(3, np.int64))
    yield Case("CumSum channels", x, scalar(1, np.int64))
    yield Case("CumSum int64", ids, scalar(3, np.int64))


def normalizations(pick: Pick) -> Iterator[Case]:
    c, n = pick((8, 12), (64, 112))
    image, tokens = floats(1, c, n, n), floats(*pick((16, 64), (1024, 768)))
    yield Case("Softmax", tokens)
    yield Case("Softmax of pairs", tokens.reshape(-1, 2))
    yield Case("Softmax channels", image, axis=1)
    yield Case("LogSoftmax", tokens)
    yield Case("LayerNormalization", tokens, weight(tokens.shape[1]), weight(tokens.shape[1]))
    yield Case("LpNormalization", tokens)
    yield Case("InstanceNormalization", image, weight(c), weight(c))
    yield Case("GroupNormalization", image, weight(c), weight(c), num_groups=4)
    yield Case("BatchNormalization", image, *(Weight(uniform(1, 2, c)) for _ in range(4)))
    yield Case("LRN", image, size=5)


def images(pick: Pick) -> Iterator[Case]:
    c, n = pick((8, 12), (64, 112))
    image, photo = floats(1, c, n, n), floats(1, 3, 4 * n, 4 * n)
    double = Weight(np.array([1, 1, 2, 2], np.float32))
    for mode in ("nearest", "linear", "cubic"):
        yield Case(f"Resize {mode}", image[:, : c // 2], None, double, mode=mode)
    smaller = ints(1, 3, n + 3, n + 3)
    yield Case("Resize photo", photo, None, None, smaller, mode="linear")
    yield Case("Resize antialias", photo, None, None, smaller, mode="linear", antialias=1)
    yield Case("Resize uint8", integers(256, *photo.shape, dtype=np.uint8), None, double)
    window = {"kernel_shape": [3, 3], "pads": [1] * 4}
    yield Case("MaxPool", image, strides=[2, 2], **window)
    yield Case("MaxPool with indices", image, strides=[2, 2], outputs=2, **window)
    yield Case("MaxPool 1-D", image.reshape(1, c, -1), kernel_shape=[2], strides=[2])
    yield Case("MaxPool 3-D", image.reshape(1, 4, -1, n, n), kernel_shape=[2] * 3, strides=[2] * 3)
    yield Case("AveragePool", image, **window)
    yield Case("LpPool", image, strides=[2, 2], **window)
    yield Case("GlobalAveragePool", image)
    yield Case("GlobalMaxPool", image)
    grid = uniform(-1, 1, 1, n, n, 2)
    for mode in ("linear", "nearest"):
        yield Case(f"GridSample {mode}", image, grid, mode=mode)
    count = pick(4, 200)
    corners = uniform(0, n / 2, count, 2)
    regions = np.hstack([corners, corners + uniform(2, n / 2, count, 2)])
    pooled = {"output_height": 7, "output_width": 7, "sampling_ratio": 2}
    yield Case("RoiAlign", image, regions, np.zeros(count, np.int64), **pooled)
    count, classes = pick((50, 1), (3000, 4))
    corners = uniform(0, 600, 1, count, 2)
    boxes = np.concatenate([corners, corners + uniform(20, 200, 1, count, 2)], axis=2)
    scores = uniform(0, 1, 1, classes, count)
    yield Case("NonMaxSuppression", boxes, scores, ints(200), scalar(0.5), scalar(0.3))


def products(pick: Pick) -> Iterator[Case]:
    c, n = pick((8, 12), (64, 56))
    image = floats(1, c, n, n)
    up = {"strides": [2, 2]}
    yield Case("ConvTranspose 2x2", image, weight(c, c, 2, 2), **up)
    yield Case("ConvTranspose 4x4", image, weight(c, c, 4, 4), pads=[1] * 4, **up)
    yield Case(
        "ConvTranspose 3x3", image, weight(c, c, 3, 3), pads=[1] * 4, output_padding=[1, 1], **up
    )
    yield Case("ConvTranspose depthwise", image, weight(c, 1, 4, 4), pads=[1] * 4, group=c, **up)
    yield Case("ConvTranspose 1-D", floats(1, c, n * 8), weight(c, c, 16), strides=[8], pads=[4, 4])
    yield Case("Conv 3x3", image, weight(c, c, 3, 3), pads=[1] * 4)
    yield Case("Conv 1x1", image, weight(c, c, 1, 1))
    yield Case("Conv depthwise", image, weight(c, 1, 3, 3), pads=[1] * 4, group=c)
    yield Case("Conv grouped", image, weight(c, c // 4, 3, 3), pads=[1] * 4, group=4)
    m = pick(16, 256)
    yield Case("MatMul", floats(m, 2 * m), weight(2 * m, 2 * m))
    yield Case("MatMul of inputs", floats(4, m, m), floats(4, m, m))
    yield Case("MatMul float64", floats(m, m, dtype=np.float64), floats(m, m, dtype=np.float64))
    heads = floats(1, 8, m, 64)
    yield Case("Einsum scores", heads, heads + 1, equation="bhid,bhjd->bhij")
    yield Case("Einsum outer", floats(4 * m), floats(4 * m), equation="i,j->ij")
    yield Case("Einsum dots", heads, heads + 1, equation="bhid,bhid->bhi")


def sequences(pick: Pick) -> Iterator[Case]:
    steps, batch, n = pick((4, 1, 16), (64, 8, 128))
    x = floats(steps, batch, n)

    def cell(name: str, gates: int, ways: int = 1, *more: Weight | None, **options: object) -> Case:
        weights = (
            weight(ways, gates * n, n),
            weight(ways, gates * n, n),
            weight(ways, 2 * gates * n),
        )
        return Case(name, x, *weights, *more, hidden_size=n, **options)

    yield cell("LSTM", 4)
    yield cell("LSTM both ways", 4, 2, direction="bidirectional")
    yield cell("LSTM peepholes", 4, 1, None, None, None, weight(1, 3 * n))
    yield cell("LSTM clipped", 4, clip=0.5, activations=["HardSigmoid", "Tanh", "Tanh"])
    yield cell("GRU", 3, linear_before_reset=1)
    yield cell("GRU reset first", 3)
    yield cell("RNN", 1)
    yield cell("RNN Relu", 1, activations=["Relu"])
    samples, frame = pick((512, 64), (48000, 400))
    hann = Weight(np.hanning(frame).astype(np.float32))
    yield Case("STFT", floats(1, samples, 1), scalar(frame // 4, np.int64), hann)
    yield Case("DFT", floats(batch * 8, n * 8, 2))
    turns = pick(4, 200)
    state = floats(batch, n)
    body = onnx.parser.parse_graph("""
        body (int64 i, bool c, float[?, ?] a) => (bool d, float[?, ?] b)
        { d = Identity(c) b = Tanh(a) }""")
    yield Case("Loop", np.array(turns), scalar(True, np.bool_), state, body=body)
    body = onnx.parser.parse_graph("""
        body (float[?, ?] s, float[?, ?] a) => (float[?, ?] t, float[?, ?] b)
        { t = Add(s, a) b = Tanh(t) }""")
    yield Case("Scan", state, floats(turns, batch, n), body=body, num_scan_inputs=1, outputs=2)


def tables(pick: Pick) -> Iterator[Case]:
    rows, trees, features = pick(1, 1000), 50, 20
    x = floats(rows, features)
    yield Case("ZipMap", x, classlabels_int64s=list(range(features)))
    yield Case("Normalizer", x, norm="L2")
    yield Case("LinearRegressor", x, coefficients=floats(features).tolist(), intercepts=[1.0])
    keys = list(range(100))
    yield Case("LabelEncoder", integers(100, rows * 20), keys_int64s=keys, values_int64s=keys[::-1])
    yield Case("OneHotEncoder", integers(100, rows), cats_int64s=keys)
    forks, nodes = 31, np.arange(63)
    is_fork, leaves = nodes < forks, nodes[forks:]
    forest = {
        "nodes_treeids": np.repeat(range(trees), len(nodes)),
        "nodes_nodeids": np.tile(nodes, trees),
        "nodes_featureids": integers(features, trees * len(nodes)),
        "nodes_values": floats(trees * len(nodes)),
        "nodes_modes": np.tile(np.where(is_fork, "BRANCH_LEQ", "LEAF"), trees),
        "nodes_truenodeids": np.tile((2 * nodes + 1) * is_fork, trees),
        "nodes_falsenodeids": np.tile((2 * nodes + 2) * is_fork, trees),
        "target_treeids": np.repeat(range(trees), len(leaves)),
        "target_nodeids": np.tile(leaves, trees),
        "target_ids": np.zeros(trees * len(leaves), int),
        "target_weights": floats(trees * len(leaves)),
    }
    lists = {name: values.tolist() for name, values in forest.items()}
    for way in ("SUM", "MAX"):
        yield Case(f"TreeEnsembleRegressor {way}", x, n_targets=1, aggregate_function=way, **lists)


FAMILIES = (
    element_wise,
    movement,
    indexing,
    reductions,
    normalizations,
    images,
    products,
    sequences,
    tables,
)


def model_and_inputs(case: Case) -> tuple[bytes, dict[str, np.ndarray]]:
    names = ["" if x is None else f"x{index}" for index, x in enumerate(case.operands)]
    operands = dict(zip(names, case.operands, strict=True))
    inputs = {name: x.copy() for name, x in operands.items() if isinstance(x, np.ndarray)}
    outputs = [f"y{index}" for index in range(case.outputs)]
    domain = "" if onnx.defs.has(case.op) else "ai.onnx.ml"
    graph = helper.make_graph(
        [helper.make_node(case.op, names, outputs, domain=domain, **case.attributes)],
        case.name,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [
            onnx.numpy_helper.from_array(x.value, name)
            for name, x in operands.items()
            if isinstance(x, Weight)
        ],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString(), inputs
