"""Measure the figures of docs/benchmarks.md. Run it on an idle machine; it takes half an hour.

usage: targets.py SHARED WORK [PART...]
SHARED holds data/mnist, models and tools/audit.py. Generators in WORK are reused.
The parts are: generators, searches, minute, rate, inputs.
"""

import gzip
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np

PROGRAMS = Path(os.environ.get("FAULTLINE_BIN", Path(__file__).parents[2] / "build" / "bin"))
SHARED, WORK = (Path(word) for word in sys.argv[1:3])
MNIST = SHARED / "data" / "mnist"
GENERATORS = {
    "mnist": (MNIST, "5m"),
    "fashion-mnist": (Path("/usr/share/datasets/fashion-mnist"), "10m"),
}
PAIRS = {
    "L": ("drfuzz_lenet5_base.hdf5", "drfuzz_lenet5_prune.h5"),
    "D": ("diffgan_mnist_Model1.h5", "diffgan_mnist_Model2.h5"),
}


def json_of(*words):
    reply = subprocess.run([str(word) for word in words], stdout=subprocess.PIPE, check=True)
    return json.loads(reply.stdout)


def faultline(*words):
    return json_of(PROGRAMS / "faultline", *words, "--json")


def audit(subject, data="mnist"):
    tools = SHARED / "tools"
    return json_of(sys.executable, tools / "audit.py", subject, tools / f"auditor-{data}.onnx")


def report(name, **figures):
    print(name, json.dumps(figures), flush=True)


def generator(name):
    path = WORK / f"{name}.h5"
    if not path.exists():
        data, budget = GENERATORS[name]
        trained = faultline("train", "--data", data, "--time", budget, "-o", path, "--force")
        report(f"train {name}", seconds=round(trained["seconds"]), steps=trained["steps"])
    return path


def generators():
    for name in GENERATORS:
        samples = WORK / f"{name}.npz"
        faultline("sample", generator(name), "-n", 5000, "-o", samples, "--force")
        report(f"samples {name}", **audit(samples, name))


def models(pair):
    return [SHARED / "models" / name for name in PAIRS[pair]]


def search(pair, method, *budget):
    run = WORK / f"{pair}-{method}"
    inputs = ("--data", MNIST, "--generator", generator("mnist"), "--method", method)
    summary = faultline("diff", *models(pair), *inputs, *budget, "-o", run, "--force")
    report(
        f"{pair} {method} {' '.join(budget)}",
        **audit(run),
        classes=len({kind["label"] for kind in summary["kinds"]}),
        seconds=round(summary["seconds"], 1),
        megabytes=summary["peak_memory_mb"],
    )


def searches():
    for pair in PAIRS:
        for method in ("nsga2", "augment", "diffgan", "random"):
            search(pair, method, "--queries", "50000")


def minute():
    for pair in PAIRS:
        for method in ("nsga2", "augment"):
            search(pair, method, "--time", "1m")


def rate():
    for pair in PAIRS:
        figures = json_of(PROGRAMS / "search_rate", generator("mnist"), MNIST, *models(pair))
        report(f"rate {pair}", **figures)


def timed(*words):
    start = time.perf_counter()
    child = subprocess.Popen([PROGRAMS / "faultline", *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return round(time.perf_counter() - start, 2), usage.ru_maxrss // 1024


def write_copies(copies):
    """MNIST's training split, so many times over, as IDX, NPZ and HDF5."""
    x, y = (
        np.frombuffer(gzip.decompress((MNIST / f"train-{name}-ubyte.gz").read_bytes()), "u1")
        for name in ("images-idx3", "labels-idx1")
    )
    x, y = np.tile(x[16:].reshape(-1, 28, 28), (copies, 1, 1)), np.tile(y[8:], copies)
    (WORK / "idx").mkdir(exist_ok=True)
    for name, array in (("images-idx3", x), ("labels-idx1", y)):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        (WORK / "idx" / f"train-{name}-ubyte").write_bytes(header + array.tobytes())
    np.savez(WORK / "set.npz", x=x, y=y)
    with h5py.File(WORK / "set.h5", "w") as file:
        file["x"], file["y"] = x, y


def inputs():
    rows = [line.split("\t") for line in (SHARED / "models/manifest.tsv").read_text().splitlines()]
    names = [row[0] for row in rows if row[2] == "mnist" and "weights-only" not in row[1]]
    seconds = [timed("check", SHARED / "models" / name, "--data", MNIST)[0] for name in names]
    report("check", models=len(names), median=np.median(seconds), slowest=max(seconds))
    card = WORK / "card.ini"
    card.write_text(f"path = {models('L')[0].resolve()}\nrange = 1\n")
    predict = ("predict", card, "--limit", "1", "-o", WORK / "p.npy", "--force", "--data")
    for copies in (1, 10):
        # In a process of its own, since a child starts with its parent's peak memory.
        if os.fork() == 0:
            write_copies(copies)
            os._exit(0)
        os.wait()
        for name in ("idx", "set.npz", "set.h5"):
            seconds, megabytes = timed(*predict, WORK / name)
            report(f"load {copies}x {name}", seconds=seconds, megabytes=megabytes)


WORK.mkdir(parents=True, exist_ok=True)
PARTS = {part.__name__: part for part in (generators, searches, minute, rate, inputs)}
for wanted in sys.argv[3:] or PARTS:
    PARTS[wanted]()
