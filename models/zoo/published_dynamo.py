"""Trained models from PyTorch's newer exporter. Optimum uses the TorchScript one."""

from pathlib import Path

import transformers
from cases import Feed, case, rng
from feeds import normal, page, sentences
from sources import from_torch

from zoo import nets


def export(model: Path, kind: str, repo: str, feeds: list[Feed]) -> list[Feed]:
    net = getattr(transformers, kind).from_pretrained(repo)
    net.config.use_cache = False
    from_torch(model, nets.Named(net, list(feeds[0]), "logits"), feeds, dynamo=True)
    return feeds


def texts() -> list[Feed]:
    feeds = sentences([(2, 12), (3, 7)])
    return [{name: feed[name] for name in ("input_ids", "attention_mask")} for feed in feeds]


def with_decoder_tokens(feeds: list[Feed]) -> list[Feed]:
    return [
        feed | {"decoder_input_ids": rng.integers(100, 20000, (len(next(iter(feed.values()))), n))}
        for n, feed in enumerate(feeds, start=4)
    ]


@case()
def gpt2_dynamo(model: Path) -> list[Feed]:
    return export(model, "AutoModelForCausalLM", "openai-community/gpt2", texts())


@case()
def t5_dynamo(model: Path) -> list[Feed]:
    feeds = with_decoder_tokens([{"input_ids": feed["input_ids"]} for feed in texts()])
    return export(model, "AutoModelForSeq2SeqLM", "google-t5/t5-small", feeds)


@case()
def whisper_dynamo(model: Path) -> list[Feed]:
    feeds = with_decoder_tokens([{"input_features": normal(1, 80, 3000) * 0.4} for _ in range(2)])
    return export(model, "AutoModelForSpeechSeq2Seq", "openai/whisper-tiny", feeds)


@case()
def detr_dynamo(model: Path) -> list[Feed]:
    feeds = [{"pixel_values": page(224, 320)}]
    return export(model, "AutoModelForObjectDetection", "facebook/detr-resnet-50", feeds)


@case()
def wav2vec2_dynamo(model: Path) -> list[Feed]:
    feeds = [{"input_values": normal(1, samples)} for samples in (16000, 23456)]
    return export(model, "AutoModelForCTC", "facebook/wav2vec2-base-960h", feeds)
