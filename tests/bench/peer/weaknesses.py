"""The search for named weaknesses, with torchvision's transforms, ONNX Runtime and pymoo.

usage: weaknesses.py OLD.onnx NEW.onnx DATA QUERIES SEED

The models take pixels from 0 to 1. DATA has MNIST's files, or a folder for each class in val/.
It tests only the new model, and prints its weaknesses as `faultline gate --json` does.
"""

import gzip
import json
import math
import os
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path
from statistics import NormalDist

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.operators.mutation.pm import PM
from pymoo.optimize import minimize
from torch import Tensor
from torchvision.io import decode_image
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as T

Rule = tuple[int, tuple[str, ...]]  # A class or ALL, and sides of edits such as "blur+".
ALL = -1
POPULATION, IMAGES_EACH, SLOTS, RACERS, CLAIMS = 40, 10, 3, 16, 3
LEAST_DROPS = {True: (0.02, 0.03, 0.10, 0.20), False: (0.05, 0.07, 0.25, 0.38)}


def moved(x: Tensor, turn: float = 0, zoom: float = 0, shear: float = 0, **shift: float) -> Tensor:
    steps = [0.11 * x.shape[-1] * shift.get(axis, 0) for axis in ("right", "down")]
    return T.affine(x, 28 * turn, steps, 1.22**zoom, [17 * shear, 0], InterpolationMode.BILINEAR)


def blurred(x: Tensor, share: float) -> Tensor:
    sigma = share * max(1.3, 0.014 * x.shape[-1])
    return T.gaussian_blur(x, 2 * math.ceil(3 * sigma) + 1, sigma)


def covered(x: Tensor, share: float) -> Tensor:
    side = round(0.3 * share * x.shape[-1])
    top, left = torch.randint(x.shape[-1] - side, (2,)).tolist()
    return T.erase(x, top, left, side, side, x.mean((2, 3), keepdim=True))


def coarse(x: Tensor, share: float) -> Tensor:
    side = x.shape[-1]
    kept = round(side * (1 - share * np.interp(side, (80, 192), (0.4, 0.75))))
    return T.resize(T.resize(x, [kept, kept]), [side, side])


TWO_SIDED = {
    "rotate": lambda x, s: moved(x, turn=s),
    "zoom": lambda x, s: moved(x, zoom=s),
    "shift_x": lambda x, s: moved(x, right=s),
    "shift_y": lambda x, s: moved(x, down=s),
    "shear": lambda x, s: moved(x, shear=s),
    "exposure": lambda x, s: T.adjust_brightness(x, 2 ** (0.9 * s)),
    "contrast": lambda x, s: T.adjust_contrast(x, 2**s),
    "saturation": lambda x, s: T.adjust_saturation(x, 1 + 0.85 * s),
    "warmth": lambda x, s: (x * (1 + 0.22 * s * x.new_tensor([1, 0, -1]))[:, None, None]).clip(
        0, 1
    ),
}
ONE_SIDED = {
    "cover": covered,
    "haze": lambda x, s: x.lerp(x.new_tensor(0.8), 0.4 * s),
    "blur": blurred,
    "low_resolution": coarse,
    "noise": lambda x, s: T.gaussian_noise(x, sigma=s * (0.07 if x.shape[1] == 3 else 0.16)),
    "jpeg": lambda x, s: T.jpeg(T.to_dtype(x, torch.uint8, True), round(100 - 80 * s)) / 255,
}
EDITS = TWO_SIDED | ONE_SIDED


def load(data: Path, side: int) -> tuple[Tensor, Tensor]:
    if (data / "val").is_dir():
        folders = sorted((data / "val").iterdir())
        files = [(file, n) for n, folder in enumerate(folders) for file in sorted(folder.iterdir())]
        images = POOL.map(lambda f: T.resize(decode_image(str(f[0]), "RGB"), [side, side]), files)
        return torch.stack(list(images)), torch.tensor([label for _, label in files])
    pixels, labels = (
        torch.tensor(np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=header))
        for file, header in zip(sorted(data.glob("t10k-*")), (16, 8), strict=True)
    )
    return pixels.view(-1, 1, side, side), labels.long()


class Job(Problem):
    """A genome is a class or all, and for each slot a side of an edit or none, and its strength."""

    def __init__(self, paths: list[str], data: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.models = [onnxruntime.InferenceSession(path, options) for path in paths]
        self.images, self.labels = load(data, self.models[0].get_inputs()[0].shape[-1])
        self.classes = int(self.labels.max()) + 1
        self.is_searched = torch.randperm(len(self.labels)) % 3 == 0
        absent = () if self.images.shape[1] == 3 else ("saturation", "warmth")
        self.sides = [name + side for name in TWO_SIDED if name not in absent for side in "+-"]
        self.sides += [name + "+" for name in ONE_SIDED]
        self.losses: dict[Rule, list[int]] = defaultdict(list)
        super().__init__(n_var=1 + 2 * SLOTS, n_obj=2, xl=0, xu=1 - 1e-6)

    def rows(self, label: int, count: int, searched: bool = True) -> Tensor:
        rows = (self.is_searched == searched) & ((self.labels == label) | (label == ALL))
        return rows.nonzero()[:, 0][torch.randperm(int(rows.sum()))[:count]]

    @torch.no_grad()
    def ask(self, task: tuple[Tensor, dict[str, float]]) -> NDArray[np.bool_]:
        """Whether each model is right on each of the rows, under these edits."""
        rows, shares = task
        x = self.images[rows] / 255
        for side in sorted(shares, key=self.sides.index):
            x = EDITS[side[:-1]](x, shares[side] * (1 if side[-1] == "+" else -1))
        pixels = x.mul(255).round().div(255).contiguous().numpy()
        scores = [model.run(None, {model.get_inputs()[0].name: pixels})[0] for model in self.models]
        return np.array(scores).argmax(2) == self.labels[rows].numpy()

    def _evaluate(
        self, genes: NDArray[np.float64], out: dict[str, object], *_: object, **__: object
    ) -> None:
        tasks = []
        for choice, *slots in genes:
            label = max(ALL, int((2 * choice - 1) * self.classes // 1))
            shares = {
                self.sides[int(which * len(self.sides))]: max(0.5, share)
                for slot, (which, share) in enumerate(np.reshape(slots, (-1, 2)))
                if slot == 0 or share > 0.3
            }
            tasks.append((self.rows(label, IMAGES_EACH), shares))
        objectives = []
        for (rows, shares), (old, new) in zip(tasks, POOL.map(self.ask, tasks), strict=True):
            losses = old.astype(int) - new
            objectives.append((-losses.mean(), sum(shares.values())))
            for sides in (s for count in (1, 2) for s in combinations(sorted(shares), count)):
                self.losses[ALL, sides] += losses.tolist()
                for label, loss in zip(self.labels[rows].tolist(), losses, strict=True):
                    self.losses[label, sides].append(loss)
        out["F"] = np.array(objectives)

    def measure(self, rule: Rule, count: int, searched: bool = True) -> tuple[float, float, float]:
        """The drop, its standard error, and the least drop that counts."""
        label, sides = rule
        tasks = [
            (rows, {side: np.random.uniform(0.5, 1) for side in sides})
            for rows in self.rows(label, count, searched).split(IMAGES_EACH)
        ]
        old, new = np.hstack(list(POOL.map(self.ask, tasks)))
        losses = old.astype(int) - new
        error = np.append(losses, (1, -1)).std() / math.sqrt(len(losses))
        return losses.mean(), error, LEAST_DROPS[label == ALL][len(sides)] + (1 - old.mean()) / 4


def main() -> None:
    queries, seed = map(int, sys.argv[4:6])
    torch.manual_seed(seed)
    np.random.seed(seed)
    job = Job(sys.argv[1:3], Path(sys.argv[3]))
    algorithm = NSGA2(POPULATION, mutation=PM(prob_var=0.25, eta=3))
    minimize(job, algorithm, ("n_eval", int(0.55 * queries / IMAGES_EACH)), seed=seed)

    promise = {
        rule: sum(losses) / math.sqrt(len(losses) + 3) for rule, losses in job.losses.items()
    }
    rules = sorted(promise, key=promise.__getitem__, reverse=True)[:RACERS]
    for kept in (RACERS // 2, CLAIMS):
        measured = {rule: job.measure(rule, int(0.15 * queries / len(rules))) for rule in rules}
        rules = sorted(rules, key=lambda rule: measured[rule][2] - measured[rule][0])[:kept]

    weaknesses = []
    for label, sides in rules:
        drop, error, least = job.measure((label, sides), int(0.15 * queries / CLAIMS), False)
        if drop - NormalDist().inv_cdf(1 - 0.025 / CLAIMS) * error > least:
            conditions = [{"edit": side[:-1], "side": side[-1]} for side in sides]
            classes = [] if label == ALL else [label]
            weaknesses.append({"model": 1, "classes": classes, "conditions": conditions})
    print(json.dumps({"weaknesses": weaknesses}))


# A batch to each core is quicker than all cores on one batch.
torch.set_num_threads(1)
POOL = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
if __name__ == "__main__":
    main()
