"""Build the wider race: common full-size models that the suite lacks, and quantized forms.

python models/build_wider.py FOLDER [CASE...]
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import onnx
import timm
import torch
import transformers
from cases import Feed, case, main, sibling
from feeds import normal, sentences
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16
from sources import from_optimum, from_torch, settled
from zoo import nets

IMAGE_NETWORKS = {
    "convnext": "convnext_tiny",
    "cspdarknet": "cs3darknet_m",
    "densenet": "densenet121",
    "efficientnet": "efficientnet_b0",
    "inception": "inception_v3",
    "mobilenetv2": "mobilenetv2_100",
    "mobilevit": "mobilevit_s",
    "regnet": "regnety_016",
    "resnet34": "resnet34",
    "resnext": "resnext50_32x4d",
    "swin": "swin_tiny_patch4_window7_224",
    "vit": "vit_small_patch16_224",
}


def images(batch: int = 1) -> list[Feed]:
    return [{"image": normal(batch, 3, 224, 224)}]


def add_image_network(name: str, architecture: str) -> None:
    @case(name=name)
    def build(model: Path) -> list[Feed]:
        torch.manual_seed(0)
        net = timm.create_model(architecture)
        for layer in net.modules():  # Blocks that start at zero would hide their own errors.
            if isinstance(layer, torch.nn.BatchNorm2d):
                torch.nn.init.uniform_(layer.weight, 0.3, 0.6)
        from_torch(model, settled(net, 224), images(2) + images(), dynamo=False)
        return images()


def add_form(
    source: str, form: str, convert: Callable[[Path, Path], object], tolerance: float
) -> None:
    @case(tolerance, f"{source}_{form}")
    def build(model: Path) -> list[Feed]:
        convert(sibling(model, source), model)
        return sentences([(1, 128)]) if source == "distilbert" else images()


def add_batch(source: str, feeds: Callable[[], list[Feed]]) -> None:
    @case(name=f"{source}_batch")
    def build(model: Path) -> list[Feed]:
        model.hardlink_to(sibling(model, source))
        return feeds()


class Calibration(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        self.feeds: Iterator[Feed] = iter(images() + images())

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def static_int8(source: Path, model: Path) -> None:
    quantization.quantize_static(source, model, Calibration(), per_channel=True)


def float16(source: Path, model: Path) -> None:
    onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), model)


@case()
def distilbert(model: Path) -> list[Feed]:
    from_optimum(model, "distilbert/distilbert-base-uncased", "feature-extraction")
    return sentences([(1, 14), (1, 128)])


@case()
def segformer(model: Path) -> list[Feed]:
    torch.manual_seed(0)
    net = transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig())
    feeds = [{"pixel_values": normal(1, 3, 384, 384)}]
    from_torch(model, nets.Named(net, ["pixel_values"], "logits"), feeds, dynamo=False)
    return feeds


for entry in IMAGE_NETWORKS.items():
    add_image_network(*entry)
for network in ("mobilenetv2", "resnet34", "vit"):
    add_batch(network, lambda: images(16))
add_batch("distilbert", lambda: sentences([(16, 64)]))
# One flipped rounding grows, as in the suite's minilm_int8.
add_form("distilbert", "int8", quantization.quantize_dynamic, 0.25)
for network in ("mobilenetv2", "resnet34"):
    add_form(network, "int8", static_int8, 0.25)
    add_form(network, "fp16", float16, 0.02)

if __name__ == "__main__":
    main(__doc__)
