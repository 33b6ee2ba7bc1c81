"""Measure the speeds of docs/benchmarks.md, beside the limit and the peer. Use an idle machine.

usage: speed.py SHARED WORK [PART[:PAIRS]...], or peer_weaknesses:SET:FAULT...
The limit is ONNX Runtime alone. The peer is in peer/, and `./run peer` installs what it needs.
"""

import csv
import json
import shutil
import subprocess
import sys
import time

import numpy as np
import onnxruntime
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


def peer_weaknesses(data="mnist", *faults):
    """The time of the first run that names a fault, as the budget doubles; for three seeds."""
    sys.path.append(str(SHARED / "tools"))
    from try_planted import describes

    folder, images = SHARED / "planted" / data, SHARED / "data" / data
    truth = csv.DictReader((folder / "truth.tsv").read_text().splitlines(), delimiter="\t")

    side = onnxruntime.InferenceSession(folder / "reference.onnx").get_inputs()[0].shape[-1]

    def ours(models, queries, seed):
        # The peer is told the preprocessing too.
        cards = [WORK / f"{data}-{model.stem}.ini" for model in models]
        for card, model in zip(cards, models, strict=True):
            card.write_text(f"path = {model}\nrange = 1\nresize = {side}x{side}\n")
        words = ["gate", *cards, "--data", images, "--queries", queries, "--seed", seed]
        words = [PROGRAMS / "faultline", *map(str, words), "--json", "-o", WORK / "gate", "--force"]
        return json.loads(subprocess.run(words, capture_output=True).stdout)

    def theirs(models, queries, seed):
        return peer("weaknesses.py", *models, images, queries, seed)

    def seconds_to_name(search, fault, seed):
        models = [folder / "reference.onnx", folder / f"{fault['name']}.onnx"]
        for queries in (1000, 2000, 4000, 8000, 16000):
            start = time.perf_counter()
            found = [
                one for one in search(models, queries, seed)["weaknesses"] if one["model"] == 1
            ]
            if any(describes(one, fault) for one in found[:3]):
                return round(time.perf_counter() - start, 1), queries
        return None

    for fault in (row for row in truth if row["name"] in (faults or ["fault-3"])):
        for search in (ours, theirs):
            runs = [seconds_to_name(search, fault, seed) for seed in range(3)]
            report(f"{data} {fault['name']} {search.__name__}", seconds_and_queries=runs)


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
