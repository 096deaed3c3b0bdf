"""Small PyTorch networks of kinds that no installed package provides."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import detection, optical_flow
from torchvision.ops import MultiScaleRoIAlign, batched_nms, box_convert


def block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.SiLU())


class Detector(nn.Module):
    """Like YOLO: a pooled pyramid, a distribution for each box edge, and suppression."""

    BINS = 8

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(block(3, 16, 2), block(16, 32, 2), block(32, 32, 2))
        self.deep = block(32, 32, 2)
        self.pyramid = block(96, 32)
        self.merge = block(64, 32)
        self.head = nn.Conv2d(32, 4 * self.BINS + 5, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)

    def decode(self, features: Tensor, stride: int) -> tuple[Tensor, Tensor]:
        height, width = features.shape[2:]
        edges, classes = self.head(features)[0].flatten(1).T.split([4 * self.BINS, 5], 1)
        reach = edges.reshape(-1, 4, self.BINS).softmax(2) @ torch.arange(self.BINS).float()
        ys, xs = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
        centres = torch.stack([xs, ys], 2).reshape(-1, 2) + 0.5
        corners = torch.cat([centres - reach[:, :2], centres + reach[:, 2:]], 1)
        return corners * stride, classes.sigmoid()

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.stem(image)
        pools = [self.deep(fine)]
        for _ in range(2):
            pools.append(functional.max_pool2d(pools[-1], 5, 1, 2))
        coarse = self.pyramid(torch.cat(pools, 1))
        fine = self.merge(torch.cat([fine, functional.interpolate(coarse, scale_factor=2)], 1))
        boxes, classes = map(
            torch.cat, zip(self.decode(fine, 8), self.decode(coarse, 16), strict=True)
        )
        scores, best = classes.max(1)[0].topk(50)
        boxes, labels = boxes[best], classes.argmax(1)[best]
        kept = batched_nms(boxes, scores, labels, 0.45)
        return box_convert(boxes[kept], "xyxy", "cxcywh"), scores[kept], labels[kept]


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.GroupNorm(8, inputs), nn.SiLU(), block(inputs, outputs))
        self.second = nn.Sequential(nn.GroupNorm(8, outputs), block(outputs, outputs))
        self.time = nn.Linear(32, outputs)
        self.skip = nn.Conv2d(inputs, outputs, 1)

    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        return self.second(self.first(x) + self.time(time)[..., None, None]) + self.skip(x)


class UNet(nn.Module):
    """A diffusion model's denoiser: group norms, a time embedding and attention at the bottom."""

    def __init__(self) -> None:
        super().__init__()
        self.enter = nn.Conv2d(4, 32, 3, padding=1, padding_mode="reflect")
        self.down, self.middle, self.up = Residual(32, 32), Residual(32, 64), Residual(64, 32)
        self.attention = nn.MultiheadAttention(64, 4, batch_first=True)
        self.enlarge = nn.ConvTranspose2d(64, 32, 4, 2, 1)
        self.leave = nn.Sequential(nn.Conv2d(32, 12, 1), nn.PixelShuffle(2))

    def forward(self, latent: Tensor, step: Tensor) -> Tensor:
        angles = step[:, None] * torch.exp(torch.arange(16) * -0.5)
        time = torch.cat([angles.sin(), angles.cos()], 1)
        top = self.down(self.enter(latent), time)
        bottom = self.middle(functional.avg_pool2d(top, 2), time)
        tokens = bottom.flatten(2).transpose(1, 2)
        mixed = self.attention(tokens, tokens, tokens)[0].transpose(1, 2).reshape(bottom.shape)
        return self.leave(self.up(torch.cat([top, self.enlarge(bottom + mixed)], 1), time))


class Tagger(nn.Module):
    """Recurrent layers of both usual kinds, in both directions."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(500, 24)
        self.lstm = nn.LSTM(24, 32, 2, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(64, 20, batch_first=True)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.gru(self.lstm(self.embed(tokens))[0])[0].log_softmax(2)


class Flow(nn.Module):
    """Two rounds of RAFT, which samples a correlation volume at computed places."""

    def __init__(self) -> None:
        super().__init__()
        self.raft = optical_flow.raft_small()

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        return self.raft(before, after, num_flow_updates=2)[-1]


class Instances(nn.Module):
    """Mask R-CNN on a tiny backbone. Most of its sizes depend on data."""

    def __init__(self) -> None:
        super().__init__()
        backbone = nn.Sequential(block(3, 16, 2), block(16, 16, 2), block(16, 16, 2))
        backbone.out_channels = 16
        self.net = detection.MaskRCNN(
            backbone,
            num_classes=3,
            min_size=96,
            max_size=160,
            rpn_anchor_generator=detection.rpn.AnchorGenerator(((16, 32),), ((0.5, 1.0, 2.0),)),
            rpn_post_nms_top_n_test=20,
            box_detections_per_img=6,
            box_roi_pool=MultiScaleRoIAlign(["0"], 7, 2),
            mask_roi_pool=MultiScaleRoIAlign(["0"], 7, 2),
        )

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.net([image[0]])[0].values())


class Named(nn.Module):
    """Calls a `transformers` model with up to two inputs by keyword, and picks one output."""

    def __init__(self, net: nn.Module, inputs: list[str], output: str) -> None:
        super().__init__()
        self.net, self.inputs, self.output = net, inputs, output

    def forward(self, first: Tensor, second: Tensor | None = None) -> Tensor:
        return self.net(**dict(zip(self.inputs, (first, second), strict=False)))[self.output]
