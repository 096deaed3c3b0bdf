"""Small untrained models of many architectures, from each of PyTorch's two exporters."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
import torchvision
import transformers
from cases import Feed, case, rng
from feeds import normal
from sources import from_torch, settled

from zoo import nets

Example = tuple[torch.nn.Module, list[Feed]]
Recipe = Callable[[], Example]

SMALL = {"hidden_size": 64, "num_hidden_layers": 2}
ENCODER = SMALL | {"num_attention_heads": 4, "intermediate_size": 128}


def export(recipe: Recipe, model: Path, *, dynamo: bool) -> list[Feed]:
    torch.manual_seed(0)
    net, feeds = recipe()
    from_torch(model, net, feeds, dynamo=dynamo)
    return feeds


def scripted(recipe: Recipe) -> Recipe:
    """Register the case NAME_script, from the TorchScript exporter."""
    case(name=f"{recipe.__name__}_script")(partial(export, recipe, dynamo=False))
    return recipe


def architecture(recipe: Recipe) -> Recipe:
    """Register the cases NAME_script and NAME_dynamo."""
    case(name=f"{recipe.__name__}_dynamo")(partial(export, recipe, dynamo=True))
    return scripted(recipe)


def images(size: int) -> list[Feed]:
    return [{"image": normal(batch, 3, size, size)} for batch in (2, 1)]


def tokens(batch: int, length: int) -> np.ndarray:
    return rng.integers(3, 500, (batch, length))


def padded_tokens() -> list[Feed]:
    masks = [np.tri(2, 17, 15, np.int64), np.ones((1, 9), np.int64)]
    return [{"input_ids": tokens(*mask.shape), "attention_mask": mask} for mask in masks]


def transformer(
    config: transformers.PretrainedConfig, feeds: list[Feed], output: str = "last_hidden_state"
) -> Example:
    return nets.Named(transformers.AutoModel.from_config(config), list(feeds[0]), output), feeds


@architecture
def yolo() -> Example:
    return nets.Detector(), [{"image": normal(1, 3, 128, 160)} for _ in range(2)]


@architecture
def swin() -> Example:
    shape = {"embed_dim": 24, "depths": (2, 2), "num_heads": (2, 4), "window_size": 4}
    return timm.models.SwinTransformer(img_size=64, **shape), images(64)


@architecture
def convnext() -> Example:
    shape = {"depths": (1, 1, 1, 1), "dims": (24, 48, 96, 192)}
    return timm.models.ConvNeXt(use_grn=True, ls_init_value=None, **shape), images(96)


@architecture
def efficientnet() -> Example:
    net = timm.create_model("tf_efficientnet_b0")
    return settled(net, 65), images(65)


@architecture
def shufflenet() -> Example:
    net = torchvision.models.ShuffleNetV2([2, 2, 2], [24, 48, 96, 192, 256])
    return settled(net, 64), images(64)


@architecture
def unet() -> Example:
    return nets.UNet(), [
        {"latent": normal(batch, 4, 16, 24), "step": normal(batch) * 9} for batch in (2, 1)
    ]


@architecture
def tagger() -> Example:
    return nets.Tagger(), [{"tokens": tokens(1, 11)}]


@architecture
def deberta() -> Example:
    # Its module decorates helpers with this function, which PyTorch no longer has.
    torch.jit.script = lambda function: function
    relative = {"relative_attention": True, "position_buckets": 8, "pos_att_type": ["p2c", "c2p"]}
    config = transformers.DebertaV2Config(vocab_size=500, **relative, **ENCODER)
    return transformer(config, padded_tokens())


@architecture
def segformer() -> Example:
    config = transformers.SegformerConfig(depths=[1, 1, 1, 1], decoder_hidden_size=32)
    net = transformers.SegformerForSemanticSegmentation(config)
    return nets.Named(net, ["pixel_values"], "logits"), images(96)


@architecture
def conformer() -> Example:
    config = transformers.Wav2Vec2BertConfig(position_embeddings_type="relative", **ENCODER)
    return transformer(config, [{"input_features": normal(1, count, 160)} for count in (50, 23)])


@architecture
def clip() -> Example:
    text = ENCODER | {"vocab_size": 500, "eos_token_id": 2}
    vision = ENCODER | {"image_size": 64, "patch_size": 16}
    feeds = [{"input_ids": tokens(n, 9), "pixel_values": normal(2, 3, 64, 64)} for n in (3, 5)]
    config = transformers.CLIPConfig(text_config=text, vision_config=vision)
    return transformer(config, feeds, "logits_per_image")


@architecture
def mamba() -> Example:
    config = transformers.MambaConfig(vocab_size=500, use_cache=False, **SMALL)
    return transformer(config, [{"input_ids": tokens(batch, 6)} for batch in (2, 1)])


@architecture
def mobilevit() -> Example:
    config = transformers.MobileViTConfig(
        hidden_sizes=[16, 24, 32],
        neck_hidden_sizes=[8, 8, 16, 16, 24, 32, 64],
        initializer_range=0.2,
    )
    net, feeds = transformer(config, [{"pixel_values": normal(1, 3, 128, 128)}])
    return settled(net, 128), feeds


@architecture
def video() -> Example:
    resnet = torchvision.models.video.resnet
    convs = [resnet.Conv3DSimple, resnet.Conv2Plus1D, resnet.Conv3DNoTemporal, resnet.Conv2Plus1D]
    net = resnet.VideoResNet(resnet.BasicBlock, convs, [1] * 4, resnet.R2Plus1dStem)
    return net, [{"clip": normal(1, 3, frames, 32, 32)} for frames in (16, 11)]


@architecture
def optical_flow() -> Example:
    frames = {name: normal(1, 3, 128, 128) for name in ("before", "after")}
    return nets.Flow(), [frames]


@scripted
def encodec() -> Example:
    config = transformers.EncodecConfig(
        hidden_size=16, num_filters=4, upsampling_ratios=[4, 2], num_lstm_layers=1
    )
    codec = transformers.EncodecModel(config)
    net = torch.nn.Sequential(codec.encoder, codec.decoder)
    return net, [{"audio": normal(1, 1, samples)} for samples in (401, 603)]


@scripted
def mixtral() -> Example:
    experts = {"num_local_experts": 4, "num_key_value_heads": 2, "sliding_window": 5}
    config = transformers.MixtralConfig(vocab_size=500, use_cache=False, **experts, **ENCODER)
    net = transformers.MixtralModel(config).layers[0].block_sparse_moe
    return net, [{"tokens": normal(1, count, 64)} for count in (20, 33, 27, 20)]


@scripted
def longformer() -> Example:
    config = transformers.LongformerConfig(vocab_size=500, attention_window=4, **ENCODER)
    return transformer(config, padded_tokens()[:1])


@scripted
def mask_rcnn() -> Example:
    feeds = [{"image": normal(1, 3, height, 96) * 0.3 + 0.5} for height in (80, 64)]
    return nets.Instances(), feeds
