"""The networks of the GPU race, in PyTorch alone, with random weights and at batch 1."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

PROMPT = 64
GENERATED = 64
DTYPES = {"float32": torch.float32, "float16": torch.float16}

# Given a layer's number and its new keys and values, it returns all of them.
Cache = Callable[[int, Tensor, Tensor], tuple[Tensor, Tensor]]


def conv_and_norm(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            conv_and_norm(inputs, width, 1),
            nn.ReLU(),
            conv_and_norm(width, width, 3, stride),
            nn.ReLU(),
            conv_and_norm(width, 4 * width, 1),
        )
        is_same = inputs == 4 * width
        self.shortcut = nn.Identity() if is_same else conv_and_norm(inputs, 4 * width, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.body(x) + self.shortcut(x))


def resnet(blocks: list[int]) -> nn.Module:
    layers = [conv_and_norm(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    channels = 64
    for stage, count in enumerate(blocks):
        for block in range(count):
            layers.append(Bottleneck(channels, 64 << stage, 2 if stage and not block else 1))
            channels = 256 << stage
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))


def in_heads(x: Tensor, heads: int) -> Tensor:
    return x.reshape(1, -1, heads, 64).transpose(1, 2)


class EncoderLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.projections = nn.ModuleList(nn.Linear(768, 768) for _ in range(3))
        self.output = nn.Linear(768, 768)
        self.feed = nn.Sequential(nn.Linear(768, 3072), nn.GELU(), nn.Linear(3072, 768))
        self.norms = nn.ModuleList(nn.LayerNorm(768) for _ in range(2))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        heads = (in_heads(projection(x), 12) for projection in self.projections)
        mixed = functional.scaled_dot_product_attention(*heads, attn_mask=mask)
        x = self.norms[0](x + self.output(mixed.transpose(1, 2).flatten(2)))
        return self.norms[1](x + self.feed(x))


class Encoder(nn.Module):
    """BERT-base."""

    def __init__(self, layers: int) -> None:
        super().__init__()
        self.words = nn.Embedding(30522, 768)
        self.positions = nn.Parameter(torch.randn(128, 768))
        self.norm = nn.LayerNorm(768)
        self.layers = nn.ModuleList(EncoderLayer() for _ in range(layers))

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        x = self.norm(self.words(input_ids) + self.positions)
        mask = (1 - attention_mask[:, None, None].to(x.dtype)) * -1e4
        for layer in self.layers:
            x = layer(x, mask)
        return x


class RmsNorm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.rand(576) + 0.5)

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()
        return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-5)).to(
            x.dtype
        ) * self.gain


class Decoder(nn.Module):
    """A Llama of the sizes of SmolLM2-135M."""

    def __init__(self, layers: int) -> None:
        super().__init__()
        self.words = nn.Parameter(torch.randn(49152, 576) * 0.05)
        angles = torch.arange(PROMPT + GENERATED)[:, None] * 1e4 ** (torch.arange(32) / -32)
        self.register_buffer("cosines", angles.cos().repeat(1, 2))
        self.register_buffer("sines", angles.sin().repeat(1, 2))
        sizes = {"query": (576, 576), "key": (576, 192), "value": (576, 192), "output": (576, 576)}
        sizes |= {"gate": (576, 1536), "up": (576, 1536), "down": (1536, 576)}
        self.layers = nn.ModuleList(
            nn.ModuleDict(
                {name: nn.Linear(*size, bias=False) for name, size in sizes.items()}
                | {"first_norm": RmsNorm(), "second_norm": RmsNorm()}
            )
            for _ in range(layers)
        )
        self.norm = RmsNorm()

    def logits(self, tokens: Tensor, positions: Tensor, length: int, cache: Cache) -> Tensor:
        x = functional.embedding(tokens, self.words)
        cosines, sines = self.cosines[positions][:, None], self.sines[positions][:, None]
        is_later = torch.arange(length, device=x.device) > positions[:, None, :, None]
        mask = is_later.to(x.dtype) * -1e4

        def turned(y: Tensor) -> Tensor:
            return y * cosines + torch.cat([-y[..., 32:], y[..., :32]], -1) * sines

        for number, layer in enumerate(self.layers):
            y = layer.first_norm(x)
            new = turned(in_heads(layer.key(y), 3)), in_heads(layer.value(y), 3)
            shared = (
                part[:, :, None].expand(-1, -1, 3, -1, -1).reshape(1, 9, -1, 64)
                for part in cache(number, *new)
            )
            queries = turned(in_heads(layer.query(y), 9))
            mixed = functional.scaled_dot_product_attention(queries, *shared, attn_mask=mask)
            x = x + layer.output(mixed.transpose(1, 2).flatten(2))
            y = layer.second_norm(x)
            x = x + layer.down(functional.silu(layer.gate(y)) * layer.up(y))
        return functional.linear(self.norm(x), self.words)

    def forward(self, tokens: Tensor, positions: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        """The form that is exported, with a cache that grows."""
        present: list[Tensor] = []

        def cache(layer: int, *new: Tensor) -> tuple[Tensor, Tensor]:
            present.extend(torch.cat([past[2 * layer + side], new[side]], 2) for side in (0, 1))
            return present[-2], present[-1]

        return self.logits(tokens, positions, past[0].shape[2] + tokens.shape[1], cache), *present


class DecoderStep(nn.Module):
    """The form that PyTorch runs, with a cache of fixed size, as CUDA graphs need."""

    def __init__(self, decoder: Decoder) -> None:
        super().__init__()
        self.decoder = decoder
        for number in range(2 * len(decoder.layers)):
            room = decoder.words.new_zeros(1, 3, PROMPT + GENERATED, 64)
            self.register_buffer(f"cache{number}", room)

    def forward(self, tokens: Tensor, positions: Tensor) -> Tensor:
        def cache(layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
            return (
                getattr(self, f"cache{2 * layer}").index_copy_(2, positions[0], keys),
                getattr(self, f"cache{2 * layer + 1}").index_copy_(2, positions[0], values),
            )

        return self.decoder.logits(tokens, positions, PROMPT + GENERATED, cache)


@dataclass
class Contestant:
    name: str
    net: nn.Module
    inputs: dict[str, Tensor]

    def weights(self) -> Iterator[tuple[str, Tensor, int]]:
        """Each with its offset in the file of external data."""
        offset = 0
        for name, values in self.net.state_dict().items():
            yield name, values, offset
            offset += values.nbytes


def contestants(precision: str, is_shallow: bool) -> Iterator[Contestant]:
    """Shallow ones have few layers, and serve to try the race out."""
    torch.manual_seed(0)
    dtype = DTYPES[precision]

    def ready(name: str, net: nn.Module, **inputs: Tensor) -> Contestant:
        return Contestant(f"{name}_{precision}", net.to(dtype).eval().requires_grad_(False), inputs)

    image = torch.randn(1, 3, 224, 224).to(dtype)
    yield ready("resnet50", resnet([1] if is_shallow else [3, 4, 6, 3]), image=image)

    words = torch.randint(1000, (1, 128))
    mask = (torch.arange(128) < 120).long()[None]
    yield ready("bert", Encoder(1 if is_shallow else 12), input_ids=words, attention_mask=mask)

    layers = 1 if is_shallow else 30
    past = {
        f"past_key_values.{layer}.{side}": torch.randn(1, 3, PROMPT, 64).to(dtype)
        for layer in range(layers)
        for side in ("key", "value")
    }
    new = {"input_ids": words[:, :2], "position_ids": torch.tensor([[PROMPT, PROMPT + 1]])}
    yield ready("decoder", Decoder(layers), **new, **past)
