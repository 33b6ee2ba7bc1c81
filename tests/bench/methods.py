"""Compare the search methods for docs/benchmarks.md.

usage: methods.py SHARED WORK [PART...], as for targets.py
"""

import json

from common import PAIRS, SHARED, WORK, audit, faultline, inputs_for, report, run_parts

OURS = ["default", "nsga2:latent", "anchored", "augment", "random"]
# The settings among which `sweep` chooses.
TRIED = {
    2: {
        "drfuzz": ["discriminator", "likeness"],
        "deepxplore": ["occlusion", "blackout", "light"],
    },
    1: {
        "dlfuzz": ["weights", "often", "rarely", "threshold"],
        "adapt": ["raw", "normalised"],
        "fol-fuzz": ["raw", "normalised"],
        "deephunter": ["probabilistic", "uniform"],
        "tensorfuzz": ["step=0.03", "step=0.1"],
        "fgsm": ["epsilon=0.01", "epsilon=0.03", "epsilon=0.1", "epsilon=0.3"],
        "pgd": ["epsilon=0.01", "epsilon=0.03", "epsilon=0.1", "epsilon=0.3"],
    },
}
# Name: the data, the models, queries for the sweep, and queries for the table.
CONTESTS = {
    "L": (PAIRS["L"][0], PAIRS["L"][1:], 3000, 50000),
    "D": (PAIRS["D"][0], PAIRS["D"][1:], 2000, 50000),
    "C": (PAIRS["C"][0], PAIRS["C"][1:], 1500, 50000),
    "L1": (PAIRS["L"][0], PAIRS["L"][1:2], 1500, 10000),
}


def compared(name, contest, methods, *options, repeats=1):
    data, models, *_ = CONTESTS[contest]
    folder = WORK / f"{name}-{contest}"
    # The fuzzers are credited with their failing seeds too.
    options += ("--show-sources",)
    options += ("--methods", ",".join(methods), "--repeats", repeats, "-o", folder, "--force")
    return folder, faultline("compare", *models, *inputs_for(data), *options)["methods"]


def show(contest, folder, methods):
    for method in methods:
        run = method["runs"][0]
        keys = ("method", "findings", "kinds", "failing", "queries", "seconds", "gradient_passes")
        spaces = json.loads((folder / run["run"] / "summary.json").read_text())["spaces"]
        audited = audit(folder / run["run"], CONTESTS[contest][0]) if run["findings"] else {}
        figures = {key: run[key] for key in keys}
        report(f"{contest} {method['name']}", **figures, spaces=spaces, audit=audited)


def sweep(contest):
    """Each baseline with the setting that finds the most in a short run, on another seed."""
    _, models, queries, _ = CONTESTS[contest]
    tried = TRIED[len(models)]
    entries = [f"{method}:{setting}" for method in tried for setting in tried[method]]
    _, methods = compared("sweep", contest, entries, "--queries", queries, "--seed", 100)
    found = {method["name"]: method["mean"]["findings"]["value"] for method in methods}
    report(f"{contest} sweep", **found)
    return [max((f"{name}:{one}" for one in tried[name]), key=found.get) for name in tried]


def table(*contests):
    for contest in contests or CONTESTS:
        _, models, _, queries = CONTESTS[contest]
        others = ["diffgan"] if len(models) == 2 else ["nsga2", "deeptest", "deepsmartfuzzer"]
        methods = OURS + others + sweep(contest)
        show(contest, *compared("table", contest, methods, "--queries", queries))


def minutes(*contests):
    for contest in contests or "LDC":
        show(contest, *compared("minutes", contest, ["default", "augment"], "--time", "3m"))


def unique_faults():
    data, *models = PAIRS["L"]
    options = ("--method", "drfuzz", "--variant", "likeness", "--seed-count", 10000, "--time", "2m")
    summary = faultline("diff", *models, *inputs_for(data), *options, "-o", WORK / "urf", "--force")
    report("drfuzz", queries=summary["queries"], findings=summary["findings"], **summary["paper"])


def queues():
    for contest, fuzzer in (("L", "drfuzz:likeness"), ("L1", "deephunter")):
        strategies = ("random", "ib-sq", "dfuzzer-ib", "dfuzzer-fb")
        entries = [f"{fuzzer}:seed-count=200:seeds={strategy}" for strategy in strategies]
        for method in compared("queues", contest, entries, "--queries", 20000, repeats=5)[1]:
            means = {key: method["mean"][key] for key in ("findings", "paper_failures", "kmnc")}
            report(f"{contest} {method['name']}", **means, **method["effect"])


def imagenet_queues(queries="1000", repeats="3"):
    """DFuzzer's comparison on a model of its own size."""
    strategies = ("random", "ib-sq", "dfuzzer-ib", "dfuzzer-fb")
    entries = ",".join(f"deephunter:seed-count=50:seeds={strategy}" for strategy in strategies)
    words = ["compare", "hf:timm/resnet18.a1_in1k", "--data", SHARED / "data" / "imagenette"]
    words += ["--methods", entries, "--queries", queries, "--repeats", repeats, "--profile", 300]
    words += ["--show-sources", "-o", WORK / "imagenet-queues", "--force"]
    for method in faultline(*words)["methods"]:
        means = {key: method["mean"][key] for key in ("findings", "paper_failures", "kmnc")}
        report(f"ResNet-18 {method['name']}", **means, **method["effect"])


run_parts(table, minutes, unique_faults, queues, imagenet_queues)
