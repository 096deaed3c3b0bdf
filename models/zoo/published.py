"""Trained models, as their publishers ship them or as Optimum exports them."""

from pathlib import Path

import numpy as np
from cases import Feed, case, reference_session, rng
from feeds import decoder_steps, normal, page, sentences
from sources import from_optimum, from_wheel

RAPIDOCR = "rapidocr==3.10.0"


def merged_decoder_steps(model: Path, encoded: Feed) -> list[Feed]:
    """A prompt, which takes one branch of a merged decoder, and a step, which takes the other."""
    session = reference_session(model)
    past = [i for i in session.get_inputs() if i.name.startswith("past_key_values")]
    prompt = encoded | {
        "input_ids": rng.integers(100, 20000, (1, 4)),
        "cache_position": np.arange(4),
        "use_cache_branch": np.array([False]),
    }
    prompt |= {i.name: np.zeros((1, i.shape[1], 0, i.shape[3]), np.float32) for i in past}
    present = [i.name.replace("past_key_values", "present") for i in past]
    cache = session.run(present, {i.name: prompt[i.name] for i in session.get_inputs()})
    step = encoded | {
        "input_ids": rng.integers(100, 20000, (1, 1)),
        "cache_position": np.array([4]),
        "use_cache_branch": np.array([True]),
    }
    return [prompt, step | {i.name: tensor for i, tensor in zip(past, cache, strict=True)}]


@case()
def whisper_decoder(model: Path) -> list[Feed]:
    task = "automatic-speech-recognition-with-past"
    from_optimum(model, "openai/whisper-tiny", task, "decoder_model_merged.onnx")
    return merged_decoder_steps(model, {"encoder_hidden_states": normal(1, 1500, 384)})


@case()
def t5_encoder(model: Path) -> list[Feed]:
    from_optimum(model, "google-t5/t5-small", "text2text-generation", "encoder_model.onnx")
    return sentences([(1, 19), (3, 40)])


@case()
def t5_decoder(model: Path) -> list[Feed]:
    task = "text2text-generation-with-past"
    from_optimum(model, "google-t5/t5-small", task, "decoder_model_merged.onnx")
    encoded = {
        "encoder_hidden_states": normal(1, 19, 512) * 0.2,
        "encoder_attention_mask": np.ones((1, 19), np.int64),
    }
    return merged_decoder_steps(model, encoded)


@case()
def gpt2(model: Path) -> list[Feed]:
    from_optimum(model, "openai-community/gpt2", "text-generation-with-past")
    return decoder_steps(model, [(0, 12), (30, 1)])


@case()
def detr(model: Path) -> list[Feed]:
    from_optimum(model, "facebook/detr-resnet-50", "object-detection")
    return [
        {"pixel_values": page(height, width), "pixel_mask": np.ones((1, 64, 64), np.int64)}
        for height, width in ((224, 320), (250, 200))
    ]


@case()
def wav2vec2(model: Path) -> list[Feed]:
    from_optimum(model, "facebook/wav2vec2-base-960h", "automatic-speech-recognition")
    return [{"input_values": normal(1, samples)} for samples in (16000, 23456)]


@case()
def ocr_recognize(model: Path) -> list[Feed]:
    from_wheel(model, RAPIDOCR, "rapidocr/models/PP-OCRv6_rec_small.onnx")
    return [{"x": page(48, 320)}, {"x": page(48, 500).repeat(3, axis=0)}]


@case()
def ocr_orient(model: Path) -> list[Feed]:
    from_wheel(model, RAPIDOCR, "rapidocr/models/ch_ppocr_mobile_v2.0_cls_mobile.onnx")
    line = page(48, 192)
    return [{"x": line}, {"x": np.concatenate([line, line[:, :, ::-1, ::-1]])}]


@case()
def magika(model: Path) -> list[Feed]:
    from_wheel(model, "magika==1.0.3", "magika/models/standard_v3_3/model.onnx")
    text = np.frombuffer(Path(__file__).read_bytes()[:2048], np.uint8)[None].astype(np.int32)
    return [{"bytes": text}, {"bytes": rng.integers(0, 257, (3, 2048), np.int32)}]
