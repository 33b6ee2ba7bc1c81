"""Save small generators in the forms that users have, with the images that PyTorch draws.

usage: make_generators.py FOLDER
STEM.onnx and STEM.pt must match STEM.npz: latents z, classes y, and grey pixels x.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

ROOT = Path(sys.argv[1])
CLASSES, HEIGHT, WIDTH = 3, 12, 16


class Embedded(nn.Module):
    """A class number, and a flat image in -1..1."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(CLASSES, 20)
        self.dense = nn.Linear(20, HEIGHT * WIDTH)

    def forward(self, z, y):
        return torch.tanh(3 * self.dense(z * self.embedding(y)))


class OneHot(nn.Module):
    """A one-hot class, and channels last in 0..255."""

    def __init__(self):
        super().__init__()
        self.dense = nn.Linear(16 + CLASSES, HEIGHT * WIDTH)

    def forward(self, z, y):
        return 255 * self.dense(torch.cat([z, y], 1)).sigmoid().reshape(-1, HEIGHT, WIDTH, 1)


def save(stem, network, inputs, classes, black, white):
    network.eval()
    torch.jit.trace(network, inputs).save(ROOT / f"{stem}.pt")
    names = ["z", "y"][: len(inputs)]
    axes = {name: {0: "batch"} for name in names}
    torch.onnx.export(
        network, inputs, ROOT / f"{stem}.onnx", input_names=names, dynamic_axes=axes, dynamo=False
    )
    pixels = (network(*inputs).detach().numpy() - black) / (white - black) * 255
    np.savez(ROOT / f"{stem}.npz", z=inputs[0].flatten(1), y=classes, x=pixels)


warnings.simplefilter("ignore")
torch.manual_seed(0)
ROOT.mkdir(parents=True, exist_ok=True)
y = torch.tensor([2, 0, 1, 1, 2])
save("embedded", Embedded(), (torch.randn(5, 20), y), y, -1, 1)
save("one_hot", OneHot(), (torch.randn(5, 16), functional.one_hot(y).float()), y, 0, 255)
dcgan = nn.Sequential(
    nn.ConvTranspose2d(100, 4, (6, 8)),
    nn.BatchNorm2d(4),
    nn.ConvTranspose2d(4, 1, 4, 2, 1),
    nn.Sigmoid(),
)
save("dcgan", dcgan, (torch.randn(5, 100, 1, 1),), y, 0, 1)
