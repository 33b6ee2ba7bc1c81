"""What the benchmarks share. SHARED and WORK are the first two words of the command line."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("FAULTLINE_BIN", ROOT / "build" / "bin"))
SHARED, WORK = (Path(word).resolve() for word in sys.argv[1:3])
MODELS = SHARED / "models"
MNIST = SHARED / "data" / "mnist"
GENERATORS = {
    "mnist": (MNIST, "5m"),
    "fashion-mnist": (Path("/usr/share/datasets/fashion-mnist"), "10m"),
    "svhn": (SHARED / "data" / "svhn", "20m"),
    "cifar10": (SHARED / "data" / "cifar10", "45m"),
}
AUDITED = ("mnist", "fashion-mnist")
PAIRS = {
    "L": ("mnist", MODELS / "drfuzz_lenet5_base.hdf5", MODELS / "drfuzz_lenet5_prune.h5"),
    "D": ("mnist", MODELS / "diffgan_mnist_Model1.h5", MODELS / "diffgan_mnist_Model2.h5"),
    "Q": ("mnist", MODELS / "onnxzoo_mnist.onnx", MODELS / "onnxzoo_mnist-12-int8.onnx"),
    "F": ("fashion-mnist", ROOT / "examples/original.onnx", ROOT / "examples/pruned.onnx"),
    "C": ("cifar10", MODELS / "diffgan_cifar10_Model2_v1.h5", MODELS / "onnc_resnet20.onnx"),
}


def json_of(*words):
    reply = subprocess.run([str(word) for word in words], stdout=subprocess.PIPE, check=True)
    return json.loads(reply.stdout)


def faultline(*words):
    return json_of(PROGRAMS / "faultline", *words, "--json")


def timed(*words):
    """The seconds and the peak megabytes of a command."""
    start = time.perf_counter()
    child = subprocess.Popen([PROGRAMS / "faultline", *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return round(time.perf_counter() - start, 2), usage.ru_maxrss // 1024


def timed_lines(*words, cache=None):
    """Each line that a command prints, with its second. Without a `cache`, it has an empty one."""
    with tempfile.TemporaryDirectory() as empty:
        start = time.perf_counter()
        with subprocess.Popen(
            [PROGRAMS / "faultline", *map(str, words)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"FAULTLINE_CACHE": str(cache or empty)},
        ) as child:
            try:
                for line in child.stdout:
                    yield time.perf_counter() - start, line
                child.wait()
                yield time.perf_counter() - start, ""
            finally:
                child.kill()


def audit(subject, data="mnist"):
    if data not in AUDITED:
        return {}
    tools = SHARED / "tools"
    return json_of(sys.executable, tools / "audit.py", subject, tools / f"auditor-{data}.onnx")


def report(name, **figures):
    print(name, json.dumps(figures), flush=True)


def generator(name):
    path = WORK / f"{name}.h5"
    if not path.exists():
        data, budget = GENERATORS[name]
        words = ["--data", data, "--time", budget, "-o", path, "--force"]
        trained = faultline("train", *words, *(["--config", name] if name == "cifar10" else []))
        report(f"train {name}", seconds=round(trained["seconds"]), steps=trained["steps"])
    return path


def inputs_for(data):
    return "--data", GENERATORS[data][0], "--generator", generator(data)


def diff(pair, *words, models=None):
    data, *files = PAIRS[pair]
    return ("diff", *(models or files), *inputs_for(data), "-o", WORK / "speed", "--force", *words)


def idx(path, header):
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)


def run_parts(*parts):
    """Runs those that the command line names, or else all. PART:WORD gives a part an argument."""
    WORK.mkdir(parents=True, exist_ok=True)
    by_name = {part.__name__: part for part in parts}
    for word in sys.argv[3:] or by_name:
        name, *arguments = word.split(":")
        by_name[name](*arguments)
