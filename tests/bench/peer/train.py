"""The adversarial step of `faultline train`, with PyTorch.

usage: train.py FOLDER LATENT WIDTH STEPS
"""

import copy
import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from networks import Network
from torch import nn

BATCH, REAL_PER_BATCH, CLASS_WEIGHT, VARIETY_WEIGHT = 64, 1024, 0.05, 5
folder, (latent, width, steps) = Path(sys.argv[1]), map(int, sys.argv[2:])
images = torch.tensor(np.load(folder / "images.npy")).permute(0, 3, 1, 2).contiguous()
labels = torch.tensor(np.load(folder / "labels.npy")).long()
classes, channels, side = int(labels.max()) + 1, images.shape[1], images.shape[2] // 4
filters = max(128, 2 * width) // 2

generator = nn.Sequential(
    *(nn.Linear(latent + classes, 256), nn.BatchNorm1d(256), nn.ReLU()),
    *(nn.Linear(256, width * side * side), nn.Unflatten(1, (width, side, side))),
    *(nn.BatchNorm2d(width), nn.ReLU(), nn.ConvTranspose2d(width, width // 2, 4, 2, 1)),
    *(nn.BatchNorm2d(width // 2), nn.ReLU(), nn.ConvTranspose2d(width // 2, channels, 4, 2, 1)),
    nn.Sigmoid(),
)
discriminator = nn.Sequential(
    *(nn.Conv2d(channels, filters // 2, 4, 2, 1), nn.LeakyReLU(0.2)),
    *(nn.Conv2d(filters // 2, filters, 4, 2, 1), nn.LeakyReLU(0.2), nn.Flatten()),
    *(nn.Linear(filters * side * side, 256), nn.LeakyReLU(0.2), nn.Linear(256, 1 + 2 * classes)),
)
average = copy.deepcopy(generator)
generator_adam = torch.optim.Adam(generator.parameters(), 1e-3, (0.0, 0.99))
discriminator_adam = torch.optim.Adam(discriminator.parameters(), 2e-3, (0.0, 0.99))
guide = Network(folder / "guide.onnx")
real_features = torch.cat([guide(part / 255)[1] for part in images.split(256)])
whitening = torch.linalg.inv(torch.linalg.cholesky(real_features.T.cov() + torch.eye(64))).T
real_features = real_features @ whitening


def realness(logits, y):
    return logits[:, 0] + logits.gather(1, 1 + y[:, None])[:, 0]


def variety(fake, y):
    """The energy distance to real images of the same class, in the guide's features."""
    rows = torch.randint(len(labels), (REAL_PER_BATCH,))
    features = guide(fake)[1] @ whitening
    peers = y[:, None] == labels[rows]
    siblings = (y[:, None] == y).fill_diagonal_(False)
    pull = (torch.cdist(features, real_features[rows]) * peers).sum(1) / peers.sum(1)
    push = (torch.cdist(features, features) * siblings).sum(1) / siblings.sum(1).clamp_min(1)
    return ((2 * pull - push) * siblings.any(1)).mean()


def minimise(loss, adam):
    adam.zero_grad()
    loss.backward()
    adam.step()


def step():
    rows = torch.randint(len(labels), (BATCH,))
    real, y = images[rows] / 255, labels[rows]
    fake = generator(torch.cat([torch.randn(BATCH, latent), 3 * F.one_hot(y, classes)], 1))

    discriminator.requires_grad_(True)
    of_real, of_fake = discriminator(2 * torch.cat([real, fake.detach()]) - 1).chunk(2)
    loss = (F.softplus(-realness(of_real, y)) + F.softplus(realness(of_fake, y))).mean()
    minimise(loss + F.cross_entropy(of_real[:, 1 + classes :], y), discriminator_adam)

    discriminator.requires_grad_(False)
    judged = discriminator(2 * fake - 1)
    loss = F.softplus(-realness(judged, y)).mean()
    loss = loss + CLASS_WEIGHT * F.cross_entropy(judged[:, 1 + classes :], y)
    minimise(loss + VARIETY_WEIGHT * variety(fake, y), generator_adam)

    with torch.no_grad():
        for mean, weight in zip(average.parameters(), generator.parameters(), strict=True):
            mean.lerp_(weight, 0.002)


for _ in range(10):
    step()
start = time.perf_counter()
for _ in range(steps):
    step()
print(json.dumps({"steps_per_second": steps / (time.perf_counter() - start)}))
