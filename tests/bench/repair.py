"""Measure `retrain` and `select` for docs/benchmarks.md.

usage: repair.py SHARED WORK [PART...], as for targets.py
"""

import subprocess
import time

from common import (
    AUDITED,
    GENERATORS,
    PAIRS,
    PROGRAMS,
    SHARED,
    WORK,
    faultline,
    inputs_for,
    report,
    run_parts,
)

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


def planted(
    data: str = "mnist", fault: str = "fault-4", seconds: str = "30", *controls: str
) -> None:
    """Repairs what a gate finds, and reports on the first weakness."""
    folder, run = SHARED / "planted" / data, WORK / f"gate-{data}-{fault}"
    model, common = folder / f"{fault}.onnx", ("--data", SHARED / "data" / data, "--force")
    if not run.exists():
        words = (
            PROGRAMS / "faultline",
            "gate",
            folder / "reference.onnx",
            model,
            *common,
            "-o",
            run,
        )
        subprocess.run([*words, "--edits", "all,learned=0"], capture_output=True)
    for control in controls or ("real", "edits"):
        options = ("--add", run, "--time", f"{seconds}s", "--control", control)
        result = faultline("retrain", model, *common, *options, "-o", f"{run}-{control}.onnx")
        first, versions = result["weaknesses"][0], ("before", "control", "after")
        report(
            f"{data} {fault}, control {control}",
            group=first["group"],
            gap_closed=round(first["gap_closed"], 2),
            weak=[round(first[version]["accuracy"], 3) for version in versions],
            clean=[round(result[version]["clean"]["accuracy"], 4) for version in versions],
            outcome=result["outcome"],
            new_weaknesses=[one["text"] for one in result["new_weaknesses"]],
        )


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


run_parts(repair, planted, robot, selectors)
