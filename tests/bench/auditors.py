"""Trains classifiers that Faultline never sees, in PyTorch, and writes them as ONNX.

usage: auditors.py DATA.npz OUT.onnx [--width 32] [--steps 2500] [--seed 0] [--abstain]

DATA.npz has `x`, uint8 NHWC, and `y`. The outputs are `logits` and `features`. With --abstain there
is one more class, for images that are spliced from two of different classes.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn


class Network(nn.Module):
    def __init__(self, channels: int, width: int, outputs: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for stage in (width // 2, width, 2 * width):
            layers += [nn.Conv2d(channels, stage, 3, padding=1), nn.MaxPool2d(2)]
            layers += [nn.BatchNorm2d(stage), nn.ReLU()]
            channels = stage
        self.body = nn.Sequential(*layers, nn.Flatten(), nn.LazyLinear(128))
        self.head = nn.Sequential(nn.ReLU(), nn.Dropout(0.2), nn.Linear(128, outputs))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(pixels)
        return self.head(features), features


def moved(pixels: Tensor) -> Tensor:
    maps = torch.eye(2, 3) + 0.1 * torch.randn(len(pixels), 2, 3)
    grid = nn.functional.affine_grid(maps, list(pixels.shape), align_corners=False)
    return nn.functional.grid_sample(pixels, grid, padding_mode="border", align_corners=False)


def spliced(first: Tensor, second: Tensor) -> Tensor:
    """Parts of both, either side of a level or an upright line near the middle."""
    side = first.shape[-1]
    is_first = torch.arange(side) < side * (0.4 + 0.2 * torch.rand(len(first), 1, 1, 1))
    return torch.where(is_first if torch.rand(1) < 0.5 else is_first.mT, first, second)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--steps", type=int, default=2500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--abstain", action="store_true")
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    data = np.load(options.data)
    images = torch.from_numpy(data["x"]).permute(0, 3, 1, 2)
    labels = torch.from_numpy(data["y"]).long()
    classes = int(labels.max()) + 1
    network = Network(images.shape[1], options.width, classes + options.abstain)
    network(images[:2] / 255)
    adam = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(adam, 4e-3, total_steps=options.steps)
    for _ in range(options.steps):
        rows = torch.randint(len(labels), (64,))
        pixels, wanted = images[rows] / 255, labels[rows]
        if options.abstain:
            chosen = (wanted != wanted.roll(1)) & (torch.arange(64) < 24)
            pixels[chosen] = spliced(pixels, pixels.roll(1, 0))[chosen]
            wanted[chosen] = classes
        logits = network(moved(pixels).contiguous(memory_format=torch.channels_last))[0]
        adam.zero_grad()
        nn.functional.cross_entropy(logits, wanted).backward()
        adam.step()
        schedule.step()
    names = ["logits", "features"]
    torch.onnx.export(
        network.eval(),
        (images[:2].contiguous() / 255,),
        options.output,
        input_names=["pixels"],
        output_names=names,
        dynamic_axes={name: {0: "batch"} for name in ["pixels", *names]},
        dynamo=False,
    )


if __name__ == "__main__":
    main()
