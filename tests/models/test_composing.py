"""Select from, compose and differentiate real models, and compare with PyTorch."""

import infer
import numpy as np
import pytest
import timm
import torch
from conftest import Files
from sentence_transformers import SentenceTransformer
from torch.utils.flop_counter import FlopCounterMode

SENTENCES = ["A cat sleeps.", "The weather is very nice in the mountains today.", "Yes"]
WORDS = "/embeddings/word_embeddings/Gather_output_0"


def assert_agrees(got: np.ndarray, want: torch.Tensor, tolerance: float) -> None:
    """Each element may be off by this share of the largest."""
    expected = want.detach().numpy()
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * abs(expected).max())


def images(count: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(count, 3, 224, 224)).astype(np.float32)


@pytest.fixture(scope="module")
def encoder() -> SentenceTransformer:
    return SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu").eval()


@pytest.fixture(scope="module")
def embedder(model_file: Files) -> infer.Model:
    """MiniLM, with masked mean pooling and L2 normalization."""
    hidden = infer.call(infer.Model(model_file("minilm")))["last_hidden_state"]
    mask = infer.Lazy(infer.Port("attention_mask", np.int64)).unsqueeze(-1)
    mean = (hidden * mask).sum(1) / mask.sum(1)
    return infer.make_model({"embedding": mean / (mean * mean).sum(-1, keepdims=True).sqrt()})


def test_the_first_stage_of_resnet50_costs_its_share(model_file: Files) -> None:
    model = infer.Model(model_file("resnet50"))
    stage = infer.select(model, ["relu_9"])
    inputs = {"image": images(1)}
    net = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    head = torch.nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool, net.layer1)
    with FlopCounterMode(display=False) as counter:
        want = head(torch.from_numpy(inputs["image"]))
    assert_agrees(infer.Context(stage).run(inputs)["relu_9"], want, 1e-4)
    # PyTorch counts products only, and the biases, sums and activations add about 1%.
    flops = infer.inspect(stage, inputs).flops
    assert counter.get_total_flops() <= flops <= 1.02 * counter.get_total_flops()
    assert flops < 0.2 * infer.inspect(model, inputs).flops


def test_pooled_minilm_gives_sentence_embeddings(
    embedder: infer.Model, encoder: SentenceTransformer
) -> None:
    got = infer.Context(embedder).run(encoder.tokenize(SENTENCES))["embedding"]
    assert_agrees(got, encoder.encode(SENTENCES, convert_to_tensor=True), 1e-4)


def test_gradient_of_resnet18(model_file: Files) -> None:
    image = torch.from_numpy(images(2)).requires_grad_()
    weights = np.eye(1000, dtype=np.float32)[[281, 985]]
    logits = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()(image)
    logits.backward(torch.from_numpy(weights))
    model = infer.gradient(infer.Model(model_file("resnet18")), "linear", ["image"])
    outputs = infer.Context(model).run({"image": images(2), "linear.gradient": weights})
    assert_agrees(outputs["linear"], logits, 1e-4)
    assert_agrees(outputs["image.gradient"], image.grad, 1e-3)


def test_gradient_of_minilm(embedder: infer.Model, encoder: SentenceTransformer) -> None:
    """Its inputs are integers, so the gradient is that of the words' vectors."""
    tokens = encoder.tokenize(SENTENCES)
    weights = np.random.default_rng(0).normal(size=384).astype(np.float32)
    words = encoder[0].auto_model.embeddings.word_embeddings(tokens["input_ids"])
    words.retain_grad()
    features = {"inputs_embeds": words, "attention_mask": tokens["attention_mask"]}
    (encoder(features)["sentence_embedding"] @ torch.from_numpy(weights)).sum().backward()
    model = infer.gradient(embedder, "embedding", [WORDS])
    outputs = infer.Context(model).run({**tokens, "embedding.gradient": weights})
    assert_agrees(outputs[f"{WORDS}.gradient"], words.grad, 1e-3)
