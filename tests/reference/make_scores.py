"""Score small sets with SciPy, scikit-learn and scikit-image.

usage: make_scores.py FOLDER
Each FOLDER/NAME.npz holds `set`, `real` and the expected scores; ssim.npz holds pairs of images.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import linalg, stats
from skimage.metrics import structural_similarity
from sklearn.metrics.pairwise import cosine_similarity, polynomial_kernel
from sklearn.neighbors import KDTree

ROOT = Path(sys.argv[1])
ROOT.mkdir(parents=True, exist_ok=True)
RANDOM = np.random.default_rng(0)


def frechet(a, b):
    first, second = np.cov(a.T), np.cov(b.T)
    if np.linalg.matrix_rank(first @ second) == len(first):
        overlap = np.trace(linalg.sqrtm(first @ second)).real
    else:
        # sqrtm loses half its digits on a singular matrix.
        product = (a - a.mean(0)) @ (b - b.mean(0)).T
        overlap = linalg.svdvals(product).sum() / np.sqrt((len(a) - 1) * (len(b) - 1))
    return np.sum((a.mean(0) - b.mean(0)) ** 2) + np.trace(first + second) - 2 * overlap


def within(x):
    return polynomial_kernel(x)[~np.eye(len(x), dtype=bool)].mean()


def inside(points, cloud, k):
    radii = KDTree(cloud).query(cloud, min(k + 1, len(cloud)))[0][:, -1]
    return linalg.norm(points[:, None] - cloud, axis=2) < radii - 1e-9


def save(name, a, b):
    a, b = (x.astype(np.float32).astype(np.float64) for x in (a, b))
    values = np.sort(linalg.eigvalsh(cosine_similarity(a)))[-min(a.shape) :].clip(0)
    expected = [
        frechet(a, b),
        within(a) + within(b) - 2 * polynomial_kernel(a, b).mean(),
        inside(a, b, 3).any(1).mean(),
        inside(b, a, 3).any(1).mean(),
        inside(a, b, 5).sum(1).mean() / min(5, len(b) - 1),
        inside(a, b, 5).any(0).mean(),
        np.exp(stats.entropy(values)),
        np.log(values + 1e-6).sum(),
    ]
    np.savez(ROOT / f"{name}.npz", set=a, real=b, expected=expected)


def cloud(count, size):
    return RANDOM.normal(size=(count, size)) @ RANDOM.normal(0, size**-0.5, (size, size))


usual = cloud(700, 40)
save("usual", 0.8 * usual[:600] + RANDOM.normal(0.05, 0.4, (600, 40)), usual)
save("equal", usual, usual)
save("wide", cloud(50, 300), cloud(70, 300))
save("tiny", cloud(2, 5), cloud(3, 5))
save("constant", np.ones((30, 40)), usual)
save("both_constant", np.ones((30, 4)), np.ones((20, 4)))
dead = np.maximum(cloud(1300, 120), 0) * (np.arange(120) % 3 > 0)
save("dead_features", dead[:600], dead[600:])
save("repeats", dead[:20].repeat(30, 0), dead[600:])

images = RANDOM.integers(0, 256, (3, 9, 12, 3)).astype(np.uint8)
images[1], images[2] = images[0] // 2 + images[1] // 4, 7
similarities = [structural_similarity(images[0], x, channel_axis=2, data_range=255) for x in images]
np.savez(ROOT / "ssim.npz", x=images, expected=similarities)
