"""Measure `retrain` and `select` for docs/benchmarks.md.

usage: repair.py SHARED WORK [PART...], as for targets.py
"""

import time

from common import AUDITED, GENERATORS, PAIRS, WORK, faultline, inputs_for, report, run_parts

SELECTIONS = ("random", "be-st", "km-st", "deepgini")


def figures_of(version):
    shares = {key: version[key]["accuracy"] for key in ("clean", "held_out", "fgsm", "pgd")}
    fresh = version.get("search", {}).get("findings")
    return {**shares, "new_mistakes": version["new_mistakes"], "fresh": fresh}


def repair(rounds=2):
    data, model, _ = PAIRS["L"]
    run, start = WORK / "faults", time.perf_counter()
    faultline("fuzz", model, *inputs_for(data), "--method", "nsga2", "-o", run, "--force")
    options = ("--data", GENERATORS[data][0], "--add", run, "-o", WORK / "new.onnx", "--force")
    result = faultline("retrain", model, *options, "--rounds", rounds)
    report(f"repair {rounds}", seconds=round(time.perf_counter() - start), **result["findings"])
    for version in ("before", "control", "after"):
        report(version, **figures_of(result[version]))


def robot():
    for data in AUDITED:
        images, model = ("--data", GENERATORS[data][0]), WORK / f"lenet5-{data}.onnx"
        faultline("fit", *images, "--arch", "lenet5", "-o", model, "--force")
        runs = []
        for attack in ("fgsm", "pgd"):
            run = WORK / f"{attack}-{data}"
            options = ("--method", attack, "--keep-unvetted", "--seed-count", 12000)
            options += ("--queries", 24000, "--train-steps", 200)
            faultline("fuzz", model, *images, *options, "-o", run, "--force")
            runs += ["--add", run]
        options = ("--epochs", 1, "--share", 0, "--queries", 0, "--no-control", "--force")
        for budget in ("1%", "5%", "10%"):
            for selection in SELECTIONS:
                choice = ("--select", selection, "--budget", budget, "-o", WORK / "robust.onnx")
                result = faultline("retrain", model, *images, *runs, *options, *choice)
                report(f"{data} {budget} {selection}", **figures_of(result["after"]))


def selectors():
    for pair in "LD":
        data, *models = PAIRS[pair]
        runs = {method: WORK / f"{pair}-for-{method}" for method in ("nsga2", "drfuzz")}
        for method, run in runs.items():
            faultline("diff", *models, *inputs_for(data), "--method", method, "-o", run, "--force")
        for method, run in runs.items():
            selector = WORK / f"selector-{pair}-{method}.h5"
            options = ("--train", run, "-o", selector, "--force")
            result = faultline("select", *models, *inputs_for(data), *options)
            (other,) = (other for other in runs.values() if other != run)
            crossed = faultline("check", selector, "--data", other)["models"][0]["accuracy"]
            kept = {key: result["selector"][key] for key in ("features", "learns")}
            report(f"{pair} {method}", others_findings=crossed, **kept)
            for name in ("findings", "real"):
                scores = result[name].items()
                report(name, **{k: v["accuracy"] if isinstance(v, dict) else v for k, v in scores})


run_parts(repair, robot, selectors)
