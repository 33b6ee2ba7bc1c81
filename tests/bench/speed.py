"""Measure the speeds of docs/benchmarks.md, beside the limit and the peer. Use an idle machine.

usage: speed.py SHARED WORK [PART[:PAIRS]...]
The limit is ONNX Runtime alone. The peer is in peer/, and `./run peer` installs what it needs.
"""

import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import onnxruntime
from common import (
    GENERATORS,
    PAIRS,
    PROGRAMS,
    ROOT,
    WORK,
    faultline,
    generator,
    inputs_for,
    json_of,
    report,
    run_parts,
    timed,
)

CORES = len(os.sched_getaffinity(0))
ROUNDS = 2
RANK_ROUNDS = 5
QUERIES = {"L": 50000, "D": 10000, "C": 6000}
TRAININGS = {"L": (32, 64, 80), "C": (64, 128, 30)}


def rates(verb, pair, *words):
    data = PAIRS[pair][0]
    return json_of(PROGRAMS / "rates", verb, generator(data), GENERATORS[data][0], *words)


def exported(pair):
    folder = WORK / f"networks-{pair}"
    folder.mkdir(exist_ok=True)
    rates("export", pair, *PAIRS[pair][1:], folder)
    return folder


def peer(script, *words):
    python = subprocess.check_output([ROOT / "run", "peer"], text=True).strip()
    return json_of(python, ROOT / "tests/bench/peer" / script, *words)


def bare_seconds(path):
    """For one image, at the best batch size, with a batch to each core or all cores on one."""

    def seconds_at(session, callers, batch):
        (signature,) = session.get_inputs()
        rows = {signature.name: np.random.rand(batch, *signature.shape[1:]).astype("f")}
        session.run(None, rows)
        start = time.perf_counter()

        def call(_):
            images = 0
            while time.perf_counter() < start + 0.15:
                images += len(session.run(None, rows)[0])
            return images

        with ThreadPoolExecutor(callers) as pool:
            images = sum(pool.map(call, range(callers)))
        return (time.perf_counter() - start) / images

    times = []
    for threads in (1, CORES):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(path, options)
        times += [seconds_at(session, CORES // threads, batch) for batch in (4, 8, 16, 32, 64, 256)]
    return min(times)


def beside_limit(pair, methods):
    folder, rounds = exported(pair), {method: [] for method in methods}
    for _ in range(ROUNDS):
        networks = ("generator", "guide", "judge", "model1", "model2")
        bare = {name: bare_seconds(folder / f"{name}.onnx") for name in networks}
        for method in methods:
            run = rates("search", pair, *PAIRS[pair][1:], method, QUERIES[pair])
            needed = {name: bare[name] * count for name, count in run["passes"].items()}
            figures = (run["passes"]["model1"], run["findings"], sum(needed.values()))
            figures += (needed["model1"] + needed["model2"],)
            rounds[method].append(np.array(figures) / run["seconds"])
    names = ("queries_per_second", "findings_per_second", "of_limit", "of_models_alone")
    for method, figures in rounds.items():
        medians = np.median(figures, 0).round(2)
        report(f"{pair} {method}", **dict(zip(names, medians, strict=True)))
    return folder


def search(pairs="LDC"):
    for pair in pairs:
        folder = beside_limit(pair, ("nsga2", "diffgan"))
        words = (generator(PAIRS[pair][0]), folder, QUERIES[pair] // 3)
        report(f"{pair} peer", **peer("search.py", *words))


def fuzzers(pairs="LD"):
    for pair in pairs:
        beside_limit(pair, ("augment", "drfuzz:likeness", "drfuzz:discriminator"))


def training(pairs="LC"):
    for pair in pairs:
        folder, words = exported(pair), TRAININGS[pair]
        rounds = [
            (rates("train", pair, *words), peer("train.py", folder, *words)) for _ in range(ROUNDS)
        ]
        ours, theirs = np.median([[run["steps_per_second"] for run in two] for two in rounds], 0)
        report(f"{pair} training", ours=ours, peer=theirs, bfloat16=rounds[0][0]["bfloat16"])


def diff(pair, *words, models=None):
    data, *files = PAIRS[pair]
    return ("diff", *(models or files), *inputs_for(data), "-o", WORK / "speed", "--force", *words)


def seconds_to_finding(words):
    """From the start of the process until the run folder holds a finding."""
    summary = WORK / "speed/summary.json"
    summary.unlink(missing_ok=True)
    start = time.perf_counter()
    with subprocess.Popen([PROGRAMS / "faultline", *words, "--checkpoint", "0.01s"]) as child:
        while not (summary.exists() and json.loads(summary.read_text())["kinds"]):
            assert child.poll() is None
            time.sleep(0.01)
        child.kill()
        return round(time.perf_counter() - start, 2)


def first_finding(pairs="LDC"):
    for pair in pairs:
        from_files = seconds_to_finding(diff(pair))
        folder = shutil.copytree(WORK / "speed", WORK / "cards", dirs_exist_ok=True)
        cards = sorted(folder.glob("model-?.ini"))
        from_cards = seconds_to_finding(diff(pair, models=cards))
        report(f"{pair} first finding", from_files=from_files, from_cards=from_cards)


def long_run():
    seconds, megabytes = timed(*diff("L", "--time", "7m", "--black-box"))
    with h5py.File(WORK / "speed/findings.h5") as file:
        queries, times = file["query"][:], file["seconds"][:]
    middles = {"first": 37.5, "at_100000": times[:100000][-1], "last": times.max() - 22.5}
    spans = {name: abs(times - middle) < 22.5 for name, middle in middles.items()}
    speeds = {name: round(np.ptp(queries[s]) / np.ptp(times[s])) for name, s in spans.items()}
    page = (WORK / "speed/report.html").stat().st_size
    report("long run", findings=len(queries), queries_per_second=speeds)
    report("long run", seconds=seconds, megabytes=megabytes, report_kilobytes=page // 1024)


def ranks(pairs="LD"):
    for pair in pairs:
        words = diff(pair, "--queries", QUERIES[pair], "--threads", "1")
        speed_ups = []
        for _ in range(RANK_ROUNDS):
            one = faultline(*words)
            two = json_of("mpiexec", "-n", 2, PROGRAMS / "faultline", *words, "--json")
            speed_ups.append(round(one["seconds"] / two["seconds"], 2))
        findings = [run["findings"] for run in (one, two)]
        report(f"{pair} two ranks", speed_ups=sorted(speed_ups), findings=findings)


run_parts(search, fuzzers, training, first_finding, long_run, ranks)
