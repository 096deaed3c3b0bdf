"""Draw where in a photograph an ImageNet classifier sees its class, by Grad-CAM.

python examples/saliency.py resnet18/model.onnx photo.jpg saliency.png
"""

import argparse

import infer
import numpy as np
from PIL import Image, ImageOps

SIDE = 224
MEAN = [0.485, 0.456, 0.406]
DEVIATION = [0.229, 0.224, 0.225]


def explainer(classifier: infer.Model, layer: str) -> infer.Model:
    """One model, from a photograph's bytes to its class and a map of the evidence for that."""
    photo = infer.Lazy(infer.Port("photo", np.uint8, [SIDE, SIDE, 3])) / 255
    image = ((photo - MEAN) / DEVIATION).transpose([2, 0, 1]).unsqueeze(0)
    front = infer.select(classifier, [layer])
    back = infer.select(classifier, inputs=[layer])
    features = infer.call(front, {classifier.inputs[0].name: image})[layer]
    [logits] = infer.call(back, {layer: features}).values()
    [slopes] = infer.gradient(logits.max(), [features])
    evidence = (features * slopes.mean([2, 3], keepdims=True)).sum([0, 1]).maximum(0)
    heat = (evidence / evidence.max()).resize(0, SIDE).resize(1, SIDE)
    return infer.make_model({"class": logits.argmax(1), "heat": (heat * 255).astype(np.uint8)})


def draw(photo: Image.Image, heat: np.ndarray) -> Image.Image:
    """The photograph, and beside it the map."""
    colours = ImageOps.colorize(Image.fromarray(heat), "black", "yellow", "red")
    picture = Image.new("RGB", (2 * SIDE, SIDE))
    picture.paste(photo)
    picture.paste(Image.blend(photo, colours, 0.7), (SIDE, 0))
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "photo", "picture"):
        parser.add_argument(name)
    parser.add_argument("--layer", default="relu_16", help="the last tensor that is an image")
    arguments = parser.parse_args()

    photo = ImageOps.fit(Image.open(arguments.photo).convert("RGB"), (SIDE, SIDE))
    context = infer.Context(explainer(infer.Model(arguments.model), arguments.layer))
    outputs = context.run({"photo": np.asarray(photo)})
    draw(photo, outputs["heat"]).save(arguments.picture)
    print("class", outputs["class"][0])


if __name__ == "__main__":
    main()
