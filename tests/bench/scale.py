"""More cores, larger jobs and kills, for docs/benchmarks.md. Use an idle machine with two cores.

usage: scale.py SHARED WORK [PART...]
For `saves`, WORK must hold the two files of SHARED/tools/make_int8_pair.py.
"""

import contextlib
import json
import random
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from common import (
    MNIST,
    PROGRAMS,
    SHARED,
    WORK,
    diff,
    faultline,
    idx,
    json_of,
    report,
    run_parts,
    timed,
)

PROGRAM = PROGRAMS / "faultline"
FINDINGS_ONLY = ("--edit-queries", "0")


def numbers(classes: int, count: int) -> list[Any]:
    """Two models, data and a generator for two-digit numbers, whose class is a remainder."""
    folder = WORK / f"numbers-{classes}-{count}"
    data, generator = folder / "data", folder / "gen.h5"
    models = [folder / "a.onnx", folder / "b.onnx"]
    if not generator.exists():
        data.mkdir(parents=True, exist_ok=True)
        images, labels = (next(MNIST.glob(f"train-{kind}*")) for kind in "il")
        digits, values = idx(images, 16).reshape(-1, 28, 28)[:, :, ::2], idx(labels, 8)
        draw = np.random.default_rng(0)
        for split in ("train", "test"):
            tens, ones = draw.integers(len(values), size=(2, count))
            pixels = np.concatenate([digits[tens], digits[ones]], 2)
            np.savez(
                data / f"{split}.npz", x=pixels, y=(10 * values[tens] + values[ones]) % classes
            )
        for seed, model in enumerate(models):
            faultline(
                "fit",
                "--data",
                data,
                "--arch",
                "lenet5",
                "--epochs",
                10 if count < 10_000 else 1,
                "--seed",
                seed,
                "-o",
                model,
                "--force",
            )
        faultline("train", "--data", data, "--time", "15s", "-o", generator)
    return [*models, "--data", data, "--generator", generator]


def anchored(inputs: list[Any], *words: str) -> list[Any]:
    return ["diff", *inputs, "--method", "anchored", "-o", WORK / "speed", "--force", *words]


def threads() -> None:
    for name, words in (("L", diff("L")), ("two classes", anchored(numbers(2, 5000)))):
        one, two = (faultline(*words, *FINDINGS_ONLY, "--threads", count) for count in (1, 2))
        report(f"{name} two threads", speed_up=round(one["seconds"] / two["seconds"], 2))


def ranks(pair: str = "L") -> None:
    for method in ("nsga2", "anchored"):
        words = diff(pair, *FINDINGS_ONLY, "--method", method, "--threads", "1")
        speed_ups = []
        for _ in range(3):
            one = faultline(*words)
            two = json_of("mpiexec", "-n", 2, PROGRAM, *words, "--json")
            speed_ups.append(round(one["seconds"] / two["seconds"], 2))
        findings = [run["findings"] for run in (one, two)]
        report(f"{pair} {method} two ranks", speed_ups=sorted(speed_ups), findings=findings)


def tenfold() -> None:
    """The whole command: start-up, named weaknesses, findings and the report."""
    for classes, count in ((10, 5000), (100, 5000), (10, 50_000)):
        words = anchored(numbers(classes, count), "--edits", "all,learned=0")
        seconds, megabytes = timed(*words)
        report(f"{classes} classes, {count} images", seconds=seconds, megabytes=megabytes)


def long_run() -> None:
    words = [PROGRAM, *diff("L", "--queries", "1000000", *FINDINGS_ONLY)]
    megabytes = []
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            megabytes.append(int(Path(f"/proc/{child.pid}/statm").read_text().split()[1]) // 256)
            time.sleep(1)
    with h5py.File(WORK / "speed/findings.h5") as file:
        queries, times = file["query"][:], file["seconds"][:]
    spans = {"first": queries < 50_000, "last": queries > 950_000}
    rates = {name: round(np.ptp(queries[s]) / np.ptp(times[s])) for name, s in spans.items()}
    tenths = megabytes[len(megabytes) // 10 :: len(megabytes) // 10]
    report("long run", findings=len(queries), queries_per_second=rates, megabytes=tenths)
    report("long run", seconds=float(times.max()), tenth=float(times[queries < 100_000].max()))


def stored(run: Path) -> list[bytes]:
    """The findings that the summary counts."""
    if not (run / "summary.json").exists():
        return []
    with h5py.File(run / "findings.h5") as file:
        count = json.loads((run / "summary.json").read_text())["findings"]
        return [image.tobytes() for image in file["images"][:count]]


def kills(count: str = "100") -> None:
    """Saves come each 0.3 s, so that many kills meet one. Each run must end as an unharmed one."""
    inputs, run, draw = numbers(10, 5000), WORK / "killed", random.Random(0)
    options = ["--method", "anchored", "--edits", "all", "--queries", "30000", "--json"]
    whole = json_of(PROGRAM, "diff", *inputs, *options, "-o", WORK / "whole", "--force")
    words = [PROGRAM, "diff", *inputs, *options, "-o", run, "--resume", "--checkpoint", "0.3s"]
    killed = finished = 0
    shutil.rmtree(run, ignore_errors=True)
    while killed < int(count):
        before = stored(run)
        try:
            done = subprocess.run(
                words, capture_output=True, timeout=draw.uniform(0.2, 4), check=True
            )
        except subprocess.TimeoutExpired:
            killed += 1
            assert stored(run)[: len(before)] == before
            continue
        texts = [
            [one["text"] for one in result["weaknesses"]]
            for result in (whole, json.loads(done.stdout))
        ]
        assert stored(run)[: len(before)] == before
        report("finished", kills=killed, weaknesses=len(texts[0]), same=texts[0] == texts[1])
        finished += 1
        shutil.rmtree(run)
    report("kills", kills=killed, finished_runs=finished)


def saves(*jobs: str) -> None:
    """The longest time without a save at the default --checkpoint, which a kill could lose."""
    folder = WORK / "saves"
    pair = [WORK / "resnet18.onnx", WORK / "resnet18-int8.onnx"]
    photos = ["--data", SHARED / "data/imagenette", "--time", "150s"]
    commands: dict[str, list[Any]] = {
        "train": ["train", "--data", MNIST, "--time", "5m", "-o", folder / "mnist.h5"],
        "photos": ["diff", *pair, *photos, "-o", folder / "run"],
    }
    for job in jobs or commands:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        times = {time.time()}
        with subprocess.Popen([PROGRAM, *commands[job]], stdout=subprocess.DEVNULL) as child:
            while child.poll() is None:
                time.sleep(0.5)
                for file in folder.rglob("*"):
                    with contextlib.suppress(FileNotFoundError):  # A temporary one is renamed.
                        if file.is_file() and file.stat().st_size > 0:
                            times.add(file.stat().st_mtime)
        assert child.returncode == 0
        gaps = np.diff(sorted(times)).round(1)
        report(f"{job} saves", to_first=gaps[0], longest_later=gaps[1:].max())


run_parts(threads, ranks, tenfold, long_run, kills, saves)
