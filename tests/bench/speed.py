"""Measure the speeds of docs/benchmarks.md, beside the limit and the peer. Use an idle machine.

usage: speed.py SHARED WORK [PART[:PAIRS]...], or peer_weaknesses:SET:FAULT...
The limit is ONNX Runtime alone. The peer is in peer/, and `./run peer` installs what it needs.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
from bare import bare_seconds
from common import (
    GENERATORS,
    PAIRS,
    PROGRAMS,
    ROOT,
    SHARED,
    WORK,
    diff,
    generator,
    json_of,
    report,
    run_parts,
)

ROUNDS = 2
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


run_parts(search, fuzzers, training, first_finding, peer_weaknesses)
