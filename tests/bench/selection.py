"""Rank candidates of many recipes, and test the ranking under corruptions that Faultline lacks.

usage: selection.py DATA WORK, where DATA is MNIST or Fashion-MNIST
"""

import gzip
import itertools
import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from scipy import ndimage, stats

Images = NDArray[Any]
PROGRAM = Path(__file__).parents[2] / "build/bin/faultline"
RANDOM = np.random.default_rng(0)


def speckled(x: Images) -> Images:
    draw = RANDOM.random(x.shape)
    return np.where(draw < 0.04, 1, np.where(draw > 0.96, 0, x))


def elastic(x: Images) -> Images:
    places = np.indices(x.shape).astype(float)
    places[1:] += 30 * ndimage.gaussian_filter(RANDOM.normal(size=places[1:].shape), (0, 0, 4, 4))
    return np.asarray(ndimage.map_coordinates(x, places, order=1))


def clouded(x: Images) -> Images:
    return np.asarray(
        0.7 * x + abs(2.5 * ndimage.gaussian_filter(RANDOM.normal(size=x.shape), (0, 3, 3)))
    )


def scratched(x: Images) -> Images:
    return np.where(RANDOM.random((len(x), 28, 1)) < 0.08, 0.8, x)


CORRUPTIONS: list[Callable[[Images], Images]] = [
    speckled,
    elastic,
    clouded,
    scratched,
    lambda x: RANDOM.poisson(3 * x) / 3,
    lambda x: ndimage.uniform_filter1d(x, 7, axis=2),
    lambda x: ndimage.grey_dilation(x, (1, 3, 3)),
    lambda x: ndimage.grey_erosion(x, (1, 2, 2)),
]


def faultline(*words: object) -> Any:
    command = [str(word) for word in (PROGRAM, *words, "--json")]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def candidates(data: Path, work: Path) -> list[Path]:
    paths = []
    extras = (["--steps", "700"], ["--steps", "900", "--augment"])
    recipes = itertools.product(("lenet1", "lenet4", "lenet5"), extras, ("0.003", "0.01"))
    for seed, (arch, extra, rate) in enumerate(recipes):
        paths.append(work / f"candidate-{seed}.onnx")
        if not paths[-1].exists():
            recipe = ["--arch", arch, "--learning-rate", rate, "--seed", seed, *extra]
            faultline("fit", "--data", data, *recipe, "-o", paths[-1])
    return paths


def accuracy(model: Path, images: Images, labels: Images) -> float:
    session = onnxruntime.InferenceSession(model)
    pixels = images.clip(0, 1).astype(np.float32)[:, None]
    return float(
        np.mean(session.run(None, {session.get_inputs()[0].name: pixels})[0].argmax(1) == labels)
    )


def agreement(scores: Sequence[float], truth: Sequence[float]) -> str:
    pairs = itertools.combinations(zip(scores, truth, strict=True), 2)
    right = np.mean([(a - b) * (c - d) > 0 for (a, c), (b, d) in pairs])
    return f"{right:.0%} of pairs, Spearman {stats.spearmanr(scores, truth).statistic:.2f}"


def main(folder: str, work: str) -> None:
    data = Path(folder)
    Path(work).mkdir(parents=True, exist_ok=True)
    models = candidates(data, Path(work))
    images, labels = (
        np.frombuffer(gzip.decompress(next(data.glob(f"t10k-{name}*")).read_bytes()), np.uint8)
        for name in ("images", "labels")
    )
    real = images[16:].reshape(-1, 28, 28)[:3000] / 255
    sets = [corrupt(real) for corrupt in CORRUPTIONS]
    truth = [float(np.mean([accuracy(model, x, labels[8:3008]) for x in sets])) for model in models]
    ranked = faultline("select", *models, "--data", data)["models"]
    for key in ("score", "accuracy"):
        values = [model[key] for model in ranked]
        print(f"{key}, from {min(values):.3f} to {max(values):.3f}: {agreement(values, truth)}")
    print(f"under the corruptions, from {min(truth):.3f} to {max(truth):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
