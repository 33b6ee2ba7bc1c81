"""Generators, tuning and the referee against classifiers that Faultline never sees.

usage: generators.py SHARED WORK [PART...]    (needs numpy, h5py, onnxruntime and torch)

A part trains WORK/DATA.h5 unless that is there, so a generator of another budget can be put in.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import onnxruntime
import torch
from common import (
    GENERATORS,
    PAIRS,
    SHARED,
    WORK,
    audit,
    faultline,
    generator,
    idx,
    inputs_for,
    report,
    run_parts,
)
from numpy.typing import NDArray
from torch import Tensor

Pixels = NDArray[np.uint8]
SURE = 0.9


def classifier(name: str, data: Path, *options: str) -> Path:
    path = WORK / f"{name}.onnx"
    if not path.exists():
        script = Path(__file__).with_name("auditors.py")
        subprocess.run([sys.executable, script, data, path, *options], check=True)
    return path


def look(model: Path, images: Pixels) -> list[Tensor]:
    pixels = (images.transpose(0, 3, 1, 2) / 255).astype(np.float32)
    outputs = onnxruntime.InferenceSession(model).run(None, {"pixels": pixels})
    return [torch.from_numpy(output) for output in outputs]


def share_inside(points: Tensor, cloud: Tensor) -> float:
    radii = torch.cdist(cloud, cloud).kthvalue(4).values
    return round((torch.cdist(points, cloud) < radii).any(1).float().mean().item(), 3)


def samples_of(data: str, count: int) -> Path:
    path = WORK / f"{data}-samples.npz"
    faultline("sample", generator(data), "--count", count, "-o", path, "--force")
    return path


def confirmed(run: Path, auditor: Path) -> dict[str, int]:
    """How many findings the auditor gives the run's label, and how many with confidence."""
    with h5py.File(run / "findings.h5") as file:
        images, labels = file["images"][:], torch.from_numpy(file["labels"][:]).long()
    if len(labels) == 0:
        return {"agreed": 0, "confirmed": 0}
    chances, answers = look(auditor, images)[0].softmax(1).max(1)
    agreed = answers == labels
    return {"agreed": int(agreed.sum()), "confirmed": int((agreed & (chances >= SURE)).sum())}


def svhn_auditor() -> Path:
    train = GENERATORS["svhn"][0] / "train.npz"
    return classifier("svhn-aud", train, "--width", "48", "--steps", "3000")


def svhn() -> None:
    """Means of five draws that are like the test split in size and classes; one varies by 0.02."""
    test = np.load(GENERATORS["svhn"][0] / "test.npz")
    real = look(svhn_auditor(), test["x"])[1]
    sets = {"samples": samples_of("svhn", 10_000), "real": GENERATORS["svhn"][0] / "train.npz"}
    for name, path in sets.items():
        images, labels = np.load(path)["x"], np.load(path)["y"]
        random, draws = np.random.default_rng(0), []
        for _ in range(5):
            rows = np.concatenate(
                [
                    random.choice(np.flatnonzero(labels == label), count, replace=False)
                    for label, count in enumerate(np.bincount(test["y"]))
                ]
            )
            logits, features = look(svhn_auditor(), images[rows])
            kept = np.mean(logits.argmax(1).numpy() == labels[rows])
            draws.append((kept, share_inside(features, real), share_inside(real, features)))
        label_kept, precision, recall = np.mean(draws, 0).round(3)
        report(f"svhn {name}", label_kept=label_kept, precision=precision, recall=recall)


def cifar10() -> None:
    samples = samples_of("cifar10", 2000)
    data, *models = PAIRS["C"]
    for model in models:
        card = WORK / f"{model.stem}.ini"
        if not card.exists():
            faultline("check", model, "--data", GENERATORS[data][0], "-o", card)
        answers = faultline("predict", card, "--data", samples, "-o", WORK / "c.npy", "--force")
        report(f"cifar10 {model.name}", accuracy=answers["accuracy"])


def mnist() -> None:
    report("mnist", **audit(samples_of("mnist", 5000)))


def fuzzgan() -> None:
    train = WORK / "mnist-train.npz"
    if not train.exists():
        images, labels = (next(GENERATORS["mnist"][0].glob(f"train-{kind}*")) for kind in "il")
        np.savez(train, x=idx(images, 16).reshape(-1, 28, 28, 1), y=idx(labels, 8))
    auditor = classifier("mnist-abs", train, "--abstain", "--steps", "4000")
    for method in ("fuzzgan", "random"):
        run = WORK / f"mnist-{method}"
        result = search(run, "fuzz", "mnist", [PAIRS["L"][1]], 10_000, "--method", method)
        report(
            f"mnist {method}",
            **confirmed(run, auditor),
            findings=result["findings"],
            failing=result["funnel"]["failing"],
            frechet=result["generator"]["quality"]["frechet"],
        )


def search(run: Path, command: str, data: str, models: list[Path], queries: int, *more: str) -> Any:
    budget = "--queries", queries, "--edit-queries", 0
    return faultline(command, *models, *inputs_for(data), *budget, *more, "-o", run, "--force")


def latent() -> None:
    train = GENERATORS["svhn"][0] / "train.npz"
    models = [
        classifier(f"svhn-{name}", train, "--width", width, "--steps", "1500", "--seed", seed)
        for name, width, seed in (("a", "32", "1"), ("b", "16", "2"))
    ]
    methods = {
        "latent": ("--method", "nsga2", "--variant", "latent"),
        "latent-unposed": ("--method", "nsga2", "--variant", "latent", "--pose", "none"),
        "random": ("--method", "random"),
        "diffgan": ("--method", "diffgan"),
        "diffgan-paper": ("--config", "diffgan"),
    }
    for name, options in methods.items():
        run = WORK / f"svhn-{name}"
        funnel = search(run, "diff", "svhn", models, 50_000, *options)["funnel"]
        report(f"svhn {name}", **confirmed(run, svhn_auditor()), **funnel)


def people(data: str) -> None:
    """Of the images that the referee accepts as what they were meant to be, and of the good."""
    for study in ("icse23", "icst25"):
        path = SHARED / "data/human-rated" / f"{study}{'' if data == 'mnist' else '-' + data}.npz"
        if not path.exists():
            continue
        rated, output = np.load(path), WORK / "judged.csv"
        faultline("judge", "--generator", generator(data), "--data", path, "-o", output, "--force")
        verdicts = np.genfromtxt(output, delimiter=",", names=True)
        accepted = verdicts["accepted"].astype(bool) & (verdicts["label"] == rated["y"])
        good = (rated["votes"] == rated["y"][:, None]).all(1)
        counts = {"accepted": accepted, "agreed": accepted & good, "good": good}
        report(path.stem, **{name: int(rows.sum()) for name, rows in counts.items()})


run_parts(svhn, cifar10, mnist, fuzzgan, latent, people)
