"""`faultline diff --method diffgan` and the four tests of a finding, with PyTorch and pymoo.

usage: search.py GENERATOR FOLDER QUERIES
"""

import json
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import torch
import torch.nn.functional as F
from networks import Network
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from pymoo.optimize import minimize

POPULATION = 256
REAL_REPRESENTATIVES, MOST_REPRESENTATIVES, SAME_CLUSTER = 100, 400, 0.85


def margins(log_probabilities, labels):
    own = log_probabilities.gather(1, labels[:, None])[:, 0]
    return own - log_probabilities.scatter(1, labels[:, None], -torch.inf).amax(1)


class Referee:
    def __init__(self, file, folder):
        self.judge, self.guide = Network(folder / "judge.onnx"), Network(folder / "guide.onnx")
        self.limits = {**file["referee"].attrs, **file["likeness"].attrs}
        self.margin = int(self.limits["margin"])
        self.mean, self.basis = (torch.tensor(file["likeness"][k][:]) for k in ("mean", "basis"))
        counts = file["referee/real_counts"][:].tolist()
        self.features, self.sketches = (
            torch.tensor(file["referee"][name][:]).split(counts)
            for name in ("real_features", "real_sketches")
        )
        self.found = torch.empty(0, self.mean.shape[1])

    def views(self, x):
        """Each image, centred on its mass or else cropped."""
        if m := self.margin:
            return x[:, :, m:-m, m:-m].flatten(1)
        mass = (x - self.limits["background"]).abs().sum(1)
        phase = 0
        for axis, lines in ((2, mass.sum(2)), (1, mass.sum(1))):
            size = lines.shape[1]
            offset = lines @ (torch.arange(size) - (size - 1) / 2) / lines.sum(1).clamp_min(1e-6)
            phase = phase + (offset[:, None] * torch.fft.fftfreq(size)).unsqueeze(axis)
        turn = torch.exp(2j * torch.pi * phase)[:, None]
        return torch.fft.ifft2(torch.fft.fft2(x) * turn).real.flatten(1)

    def shifted_views(self, image, view):
        if not self.margin:
            return view[None]
        return F.unfold(image[None], [side - 2 * self.margin for side in image.shape[1:]])[0].T

    def keep_findings(self, x, asked):
        views = self.views(x)
        sketches = (views - self.mean) @ self.basis.T
        residuals = ((views - self.mean).square().sum(1) - sketches.square().sum(1)).clamp_min(0)
        roughness = sum(x.diff(dim=axis).abs().sum((1, 2, 3)) for axis in (2, 3)) / x[0].numel()
        log_probabilities, features = self.judge(x)
        confidence, labels = log_probabilities.exp().max(1)
        sure = (labels == asked) & (confidence >= self.limits["confidence"])
        sure &= margins(self.guide(x)[0], labels) > self.limits["guide_margin"]
        sure &= roughness <= self.limits["most_roughness"]
        for i in sure.nonzero()[:, 0]:
            third = (self.features[labels[i]] - features[i]).norm(dim=1).kthvalue(3).values
            nearest = (self.sketches[labels[i]] - sketches[i]).square().sum(1).min()
            if third > self.limits["feature_reach"]:
                continue
            if (nearest + residuals[i]).sqrt() > self.limits["pixel_reach"]:
                continue
            gaps = torch.cdist(self.shifted_views(x[i], views[i]), self.found)
            if not (gaps <= self.limits["radius"]).any():
                self.found = torch.cat([self.found, views[i, None]])


class Disagreement(Problem):
    def __init__(self, file, folder):
        self.generator = Network(folder / "generator.onnx")
        self.models = [Network(folder / f"model{n}-from-pixels.onnx") for n in (1, 2)]
        self.referee = Referee(file, folder)
        self.classes = len(file["class_names"])
        real = torch.tensor(np.load(folder / "images.npy")[:REAL_REPRESENTATIVES])
        self.representatives = F.normalize(real.permute(0, 3, 1, 2).flatten(1).float())
        self.strengths = [0.0] * REAL_REPRESENTATIVES
        latent = self.generator.width - self.classes
        lower, upper = [-1] * latent + [0], [1] * latent + [self.classes - 1e-3]
        super().__init__(n_var=latent + 1, n_obj=2, xl=np.array(lower), xu=np.array(upper))

    @torch.no_grad()
    def _evaluate(self, genes, out, *args, **kwargs):
        genes = torch.tensor(genes, dtype=torch.float32)
        asked = genes[:, -1].long()
        x = self.generator(torch.cat([genes[:, :-1], F.one_hot(asked, self.classes)], 1))[0]
        x = (x * 255).round() / 255
        first, second = (model(x)[0].softmax(1) for model in self.models)
        differ = first.argmax(1) != second.argmax(1)
        if differ.any():
            self.referee.keep_findings(x[differ], asked[differ])
        divergence = (first - second).norm(dim=1) + differ
        pixels = F.normalize(x.flatten(1))
        likeness = (pixels @ self.representatives.T).amax(1)
        out["F"] = torch.stack([-divergence, likeness], 1).numpy()
        for row, strength in zip(pixels[differ], divergence[differ].tolist(), strict=True):
            self.represent(row, strength)

    def represent(self, row, strength):
        cosine, nearest = (self.representatives @ row).max(0)
        if cosine < SAME_CLUSTER and len(self.strengths) < MOST_REPRESENTATIVES:
            self.representatives = torch.cat([self.representatives, row[None]])
            self.strengths.append(strength)
        elif strength > self.strengths[nearest]:
            self.representatives[nearest], self.strengths[nearest] = row, strength


problem = Disagreement(h5py.File(sys.argv[1]), Path(sys.argv[2]))
algorithm = NSGA2(
    POPULATION,
    crossover=SBX(prob=0.9, eta=15),
    mutation=PM(prob=1, prob_var=0.1 / problem.n_var, eta=20),
)
start = time.perf_counter()
result = minimize(problem, algorithm, ("n_eval", int(sys.argv[3])), seed=0)
rate = result.algorithm.evaluator.n_eval / (time.perf_counter() - start)
print(json.dumps({"queries_per_second": rate, "findings": len(problem.referee.found)}))
