"""Kokoro-82M, whose waveform even ONNX Runtime does not repeat once its rewrites are turned on.

The vocoder takes the phase of spectrum bins that hold only rounding noise, and in the int8 file one
flipped rounding grows through the later layers. So the files as published are checked for length
and finiteness alone, and their values are checked on copies that are cut at those places.
"""

import math
from pathlib import Path

import numpy as np
import onnx
from cases import Feed, case, reference_session
from feeds import normal
from sources import from_hub

HELLO_WORLD = [0, 50, 83, 54, 156, 57, 135, 16, 65, 156, 87, 158, 54, 46, 0]
VOCODER = "/decoder/decoder/generator"
# Nodes, and which operand: an angle so large that float32 blurs its sine, and the bins' phases.
ILL_CONDITIONED = {f"{VOCODER}/m_source/l_sin_gen/Sin": 0, f"{VOCODER}/Concat_3": 1}


def fetch(model: Path, file: str, speed: float) -> Feed:
    from_hub(model, "onnx-community/Kokoro-82M-v1.0-ONNX", f"onnx/{file}")
    return {
        "input_ids": np.array([HELLO_WORLD]),
        "style": normal(1, 256) * 0.1,
        "speed": np.array([speed], np.float32),
    }


def cut(model: Path, feed: Feed) -> Feed:
    """Give the sensitive nodes ONNX Runtime's operands, and make what they read before outputs."""
    proto = onnx.load(model)
    given = {}
    for node in proto.graph.node:
        if node.name in ILL_CONDITIONED or node.op_type.startswith("DynamicQuantize"):
            given[node.name] = (node, ILL_CONDITIONED.get(node.name, 0))
    names = list(dict.fromkeys(node.input[index] for node, index in given.values()))
    for name in names:
        proto.graph.output.add(name=name)
    onnx.save(proto, model)
    values = dict(zip(names, reference_session(model).run(names, feed), strict=True))

    for node, index in given.values():
        if node.op_type == "Concat":  # Its operand is the one that cannot be compared.
            proto.graph.output.remove(onnx.ValueInfoProto(name=node.input[index]))
        node.input[index] += ":given"
    for name, value in values.items():
        port = onnx.helper.make_tensor_value_info(
            f"{name}:given", onnx.TensorProto.FLOAT, value.shape
        )
        proto.graph.input.append(port)
    onnx.save(proto, model)
    return feed | {f"{name}:given": value for name, value in values.items()}


@case(tolerance=math.inf)
def kokoro(model: Path) -> list[Feed]:
    return [fetch(model, "model.onnx", speed=1)]


@case(tolerance=math.inf)
def kokoro_int8(model: Path) -> list[Feed]:
    # At this speed every phoneme lasts one frame, so no rounding decides the length.
    return [fetch(model, "model_quantized.onnx", speed=100)]


@case()
def kokoro_cut(model: Path) -> list[Feed]:
    return [cut(model, fetch(model, "model.onnx", speed=2))]


@case(tolerance=0.02)  # ONNX Runtime rounds an LSTM's hidden state to 8 bits, and infer does not.
def kokoro_int8_cut(model: Path) -> list[Feed]:
    return [cut(model, fetch(model, "model_quantized.onnx", speed=4))]
