"""Measure the figures of docs/benchmarks.md. Run it on an idle machine; it takes about an hour.

usage: targets.py SHARED WORK [PART...]
SHARED holds data, models and tools/audit.py. Generators in WORK are reused.
The parts are the functions that the last line lists.
"""

import gzip
import os
import subprocess

import h5py
import numpy as np
from common import (
    AUDITED,
    GENERATORS,
    MNIST,
    MODELS,
    PAIRS,
    PROGRAMS,
    ROOT,
    SHARED,
    WORK,
    audit,
    faultline,
    generator,
    report,
    run_parts,
    timed,
)


def generators():
    for name in AUDITED:
        samples = WORK / f"{name}.npz"
        faultline("sample", generator(name), "-n", 5000, "-o", samples, "--force")
        report(f"samples {name}", **audit(samples, name))


def search(name, data, models, *options, generator_file=None):
    run = WORK / name.replace(" ", "-")
    inputs = ("--data", GENERATORS[data][0], "--generator", generator_file or generator(data))
    command = "diff" if len(models) == 2 else "fuzz"
    summary = faultline(command, *models, *inputs, *options, "-o", run, "--force")
    report(
        name,
        **audit(run, data),
        classes=len({kind["label"] for kind in summary["kinds"]}),
        queries=summary["queries"],
        failing=summary["funnel"]["failing"],
        seconds=round(summary["seconds"], 1),
        tuning_steps=(summary["generator"]["tuning"] or {}).get("steps"),
        nc=summary.get("coverage", {}).get("nc"),
        megabytes=summary["peak_memory_mb"],
    )
    return run


def diff(pair, name, *options):
    data, *models = PAIRS[pair]
    search(f"{pair} {name}", data, models, *options)


def pairing(pairs="LDQF"):
    for pair in pairs:
        diff(pair, "tuned", "--time", "3m")
        diff(pair, "black box", "--time", "3m", "--black-box")


def one_model(pairs="LF"):
    for pair in pairs:
        data, model, _ = PAIRS[pair]
        for name, options in {
            "fuzzgan": ("--method", "fuzzgan", "--tune-time", "90s"),
            "nsga2": ("--method", "nsga2"),
            "random": ("--method", "random"),
        }.items():
            search(f"{pair}1 {name}", data, [model], "--queries", 10000, *options)
    preset = ("--config", ROOT / "configs/fuzzgan.ini", "--max-findings", 10000)
    options = (*preset, "--tune-time", "90s", "--queries", 10000)
    search("L1 paper", "mnist", [PAIRS["L"][1]], *options)


def neuron_term():
    for data in AUDITED:
        images = GENERATORS[data][0]
        model = WORK / f"lenet1-{data}.onnx"
        faultline("fit", "--data", images, "--arch", "lenet1", "-o", model, "--force")
        for name, options in {"with": (), "without": ("--neuron-weight", 0)}.items():
            name = f"lenet1 {data} {name}"
            options += ("--method", "fuzzgan", "--tune-steps", 900, "--queries", 10000)
            run = search(name, data, [model], *options)
            for seed in range(3):
                options = ("--max-findings", 30, "--seed", seed)
                search(f"{name} 30", data, [model], *options, generator_file=run / "generator.h5")


def people():
    def accepted(images, labels, strictness):
        options = ("--strictness", strictness, "-o", WORK / "v.csv", "--force")
        faultline("judge", "--generator", generator("mnist"), "--data", images, *options)
        verdicts = np.genfromtxt(WORK / "v.csv", delimiter=",", names=True)
        return (verdicts["accepted"] == 1) & (labels is None or verdicts["label"] == labels)

    for strictness in (-2, -1, 0, 1, 2, 3):
        figures = {"real": accepted(MNIST, None, strictness).mean()}
        for name in ("icse23", "icst25"):
            path = SHARED / "data" / "human-rated" / f"{name}.npz"
            rated = np.load(path)
            agreed = (rated["votes"] == rated["y"][:, None]).all(1)
            kept = accepted(path, rated["y"], strictness)
            figures[name] = [int(kept.sum()), agreed[kept].mean(), kept[agreed].mean()]
        report(f"strictness {strictness}", **figures)


def gates():
    old, new = MODELS / "drfuzz_lenet5_supply_v1.hdf5", MODELS / "drfuzz_lenet5_supply_v2.h5"
    inputs = ("--data", MNIST, "--generator", generator("mnist"), "-o", WORK / "gate", "--force")
    for pair in ((new, old), (old, new)):
        subprocess.run([PROGRAMS / "faultline", "gate", *pair, *inputs], check=False)


def large_score():
    """50,000 against 50,000 digits, stretched to 2,048 pixels."""
    pixels = gzip.decompress((MNIST / "train-images-idx3-ubyte.gz").read_bytes())
    digits = np.frombuffer(pixels, "u1")[16:].reshape(-1, 28, 28)
    rows, columns = np.arange(32) * 28 // 32, np.arange(64) * 28 // 64
    for name, part in (("some", digits[:50000]), ("others", digits[-50000:, :, ::-1])):
        np.savez(WORK / f"{name}.npz", x=part[:, rows][:, :, columns])
    sets = (WORK / "some.npz", "--real", WORK / "others.npz")
    seconds, megabytes = timed("score", *sets, "--features", "pixels")
    report("score", seconds=seconds, megabytes=megabytes)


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
    card.write_text(f"path = {PAIRS['L'][1]}\nrange = 1\n")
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


run_parts(generators, pairing, one_model, neuron_term, people, gates, large_score, inputs)
