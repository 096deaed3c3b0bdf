"""What the manual's examples take for granted: small files under the names that they use, and the
variables that a page's fragments start from."""

import shutil
import wave
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

ROOT = Path(__file__).parents[2]

PYTHON = {"c": "", "state": "import infer\nprompt = [1, 2]"}
CPP = {
    "README": "const std::vector<float> pixels(3 * 224 * 224);",
    "sequences": """infer::Context context(infer::Model::load("pets.onnx"));
        const auto outputs = context.run({{"x", infer::Tensor::copy({0.2F, 0.8F}, {1, 2})}});""",
}

HEADER = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3, "com.example": 1]>'
CLASSIFIER = """(float[batch, 3, 224, 224] image) => (float[batch, 3] logits) {
    pooled = GlobalAveragePool(image)
    logits = Flatten(pooled) }"""
MODELS = {
    "model": CLASSIFIER,
    "resnet18": CLASSIFIER,
    "resnet50": CLASSIFIER,
    "speech": "(float[1, n] sound) => (float[1, n] cleaned) { cleaned = Tanh(sound) }",
    "churn": """(float[n, 1] age, float[n, 1] monthly_spend, string[n, 1] plan)
        => (float[n, 1] risk) { risk = Div(monthly_spend, age) }""",
    "pets": """(float[n, 2] x) => (seq(map(string, float)) probabilities) {
        probabilities = ai.onnx.ml.ZipMap <classlabels_strings = ["cat", "dog"]> (x) }""",
    "minilm": """(int64[b, n] input_ids, int64[b, n] attention_mask, int64[b, n] token_type_ids)
        => (int64[b, n] y) { y = Max(input_ids, attention_mask, token_type_ids) }""",
    "silero_vad": """(float[b, n] input, float[2, b, 128] state, int64 sr)
        => (float[b, n] output, float[2, b, 128] stateN)
        { output = Sigmoid(input) stateN = Sigmoid(state) }""",
    "smollm2": """(int64[b, n] input_ids, int64[b, n] position_ids, int64[b, all] attention_mask,
         float[b, 1, past, 1] "past_key_values.0.key")
        => (float[b, n, 1] logits, float[b, 1, all, 1] "present.0.key")
        <int64[1] one = {1}, int64[1] two = {2}> {
        numbers = Cast <to = 1> (input_ids)
        logits = Unsqueeze(numbers, two)
        key = Unsqueeze(logits, one)
        "present.0.key" = Concat <axis = 2> ("past_key_values.0.key", key) }""",
    "strange": """(float[1, 1, 2, 2] x) => (float[] y, float[] z) <float[4] scales = {1, 1, 2, 2}> {
        [a] t = com.example.Strange(x)
        [b] y = com.example.Strange(t)
        [r] z = Resize <mode = "spline"> (x, , scales) }""",
}


def write(folder: Path) -> None:
    for name, graph in MODELS.items():
        onnx.save(onnx.parser.parse_model(f"{HEADER} {name} {graph}"), folder / f"{name}.onnx")
    for name in ("models", "photos"):
        (folder / name).mkdir()
    for name in ("digits.onnx", "digit.npy"):
        shutil.copy(ROOT / "models" / name, folder / "models")
    for name in ("cat.jpg", "photos/a.jpg", "photos/b.png"):
        Image.new("RGB", (32, 24), "orange").save(folder / name)
    np.save(folder / "cat.npy", np.zeros((1, 3, 224, 224), np.float32))
    (folder / "labels.txt").write_text("red\ngreen\nblue\n")
    (folder / "customers.csv").write_text("age,monthly_spend,plan\n41,19.5,basic\n")
    with wave.open(str(folder / "hello.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
