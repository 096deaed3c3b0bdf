"""Time a whole call from Python, on a model that does next to nothing.

PYTHONPATH=build/python python bench/overhead.py
"""

import timeit

import infer
import numpy as np
import onnx
import onnxruntime

CALLS = 20_000
MODEL = """<ir_version: 10, opset_import: ["": 21]>
    g (float[n] x) => (float[n] y) { y = Relu(x) }"""


def main() -> None:
    source = onnx.parser.parse_model(MODEL).SerializeToString()
    feed = {"x": np.ones(4, np.float32)}
    context = infer.Context(infer.Model(source))
    session, peer = infer.InferenceSession(source), onnxruntime.InferenceSession(source)
    calls = {
        "`Context.run`": lambda: context.run(feed),
        "`InferenceSession.run`": lambda: session.run(None, feed),
        "ONNX Runtime's `InferenceSession.run`": lambda: peer.run(None, feed),
    }
    print("| Call | µs |\n|---|---|")
    for name, call in calls.items():
        print(f"| {name} | {min(timeit.repeat(call, number=CALLS)) / CALLS * 1e6:.1f} |")


if __name__ == "__main__":
    main()
