"""Train the demo model, which reads handwritten digits of 8 by 8 pixels.

    python models/train_digits.py

Writes digits.onnx beside this script, and one digit that training never saw as digit.npy and,
for people, digit.txt. The data is scikit-learn's copy of "Optical Recognition of Handwritten
Digits" by E. Alpaydin (UCI Machine Learning Repository).
"""

from pathlib import Path

import numpy as np
import onnx
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

FOLDER = Path(__file__).parent
LABELS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
SAMPLE_DIGIT = 3
SHADES = " .:+*#@"


def make_network() -> nn.Sequential:
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 2 * 2, len(LABELS))),
    )


def train(network: nn.Module, images: torch.Tensor, digits: torch.Tensor) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), lr=3e-3)
    for _ in range(40):
        for batch in torch.randperm(len(images)).split(32):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images[batch]), digits[batch]).backward()
            optimizer.step()


def export(network: nn.Sequential, example: torch.Tensor, path: Path) -> None:
    torch.onnx.export(
        nn.Sequential(*network, nn.Softmax(dim=1)).eval(),
        (example,),
        path,
        input_names=["image"],
        output_names=["probabilities"],
        dynamic_axes={"image": {0: "batch"}, "probabilities": {0: "batch"}},
        opset_version=17,
        dynamo=False,  # The newer exporter starts at opset 18.
    )
    model = onnx.load(path)
    model.graph.name = "digits"
    model.doc_string = "Reads a handwritten digit: 8 by 8 pixels, from 0 (paper) to 1 (ink)."
    onnx.helper.set_model_props(model, {"labels": ",".join(LABELS)})
    onnx.save(model, path)


def draw(pixels: np.ndarray) -> str:
    """Each pixel is two characters wide, which makes it about square."""
    levels = np.rint(pixels * (len(SHADES) - 1)).astype(int)
    return "".join("".join(SHADES[level] * 2 for level in row).rstrip() + "\n" for row in levels)


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    data = load_digits()
    images = (data.images[:, None] / 16).astype(np.float32)
    parts = train_test_split(images, data.target, test_size=0.2, random_state=0)
    train_images, test_images, train_digits, test_digits = map(torch.from_numpy, parts)

    network = make_network()
    train(network, train_images, train_digits)
    right = int((network(test_images).argmax(1) == test_digits).sum())
    print(f"{right} of {len(test_digits)} held-out digits are read correctly")

    sample = test_images[test_digits == SAMPLE_DIGIT][:1]
    export(network, sample, FOLDER / "digits.onnx")
    np.save(FOLDER / "digit.npy", sample.numpy())
    (FOLDER / "digit.txt").write_text(draw(sample[0, 0].numpy()))


if __name__ == "__main__":
    main()
