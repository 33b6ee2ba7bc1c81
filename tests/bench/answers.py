"""How soon models of real size get their answer, for docs/benchmarks.md. Use an idle machine.

usage: answers.py SHARED WORK [PART...], as for targets.py, with a Python that has timm and pymoo

WORK must hold the two files of SHARED/tools/make_int8_pair.py. `search_rate` needs openvino.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from itertools import pairwise

import numpy as np
from bare import bare_seconds, openvino_seconds
from common import ROOT, SHARED, WORK, json_of, report, run_parts, timed_lines
from PIL import Image

IMAGENETTE = SHARED / "data/imagenette"
INT8_PAIR = (WORK / "resnet18.onnx", WORK / "resnet18-int8.onnx")
RUN = ("-o", WORK / "answer", "--force")
SWEEP = ROOT / "tests/bench/peer/sweep.py"
CANDIDATES = (
    "mobilenet-int8",
    "mobilenet-pruned",
    "resnet18-6bit",
    "resnet18-pruned",
    "resnet50-int8",
)
WORDS = {
    "none": "unedited images of all classes",
    "blur+": "all classes when blurred",
    "low_resolution+": "all classes when low in resolution",
    "contrast-": "all classes when low in contrast",
    "exposure-": "all classes when darker",
    "haze+": "all classes when hazy",
}


def bare_query(models):
    return sum(bare_seconds(path, (1, 4), 0.5) for path in models)


def confirms(line, model, side):
    form = rf"Confirmed: {model.name} is worse on {WORDS[side]}( \([^)]*\))?:"
    return re.match(form, line) is not None


def int8_pair(seeds="10"):
    query = bare_query(INT8_PAIR)
    for seed in range(int(seeds)):
        words = ("diff", *INT8_PAIR, "--data", IMAGENETTE, "--time", "45s", "--seed", seed, *RUN)
        firsts = {}
        for second, line in timed_lines(*words):
            if line.startswith("Confirmed: "):
                firsts.setdefault("any", second)
            for side in ("blur+", "low_resolution+"):
                if confirms(line, INT8_PAIR[1], side):
                    firsts.setdefault(side, second)
            if "low_resolution+" in firsts:
                break
        queries = {name: round(second / query) for name, second in firsts.items()}
        report(f"seed {seed}", bare_query_ms=round(1000 * query, 1), bare_queries=queries)


def search_rate():
    """Of the whole search, and of one whose allowance leaves nothing to confirm."""
    query, quickest = bare_query(INT8_PAIR), sum(map(openvino_seconds, INT8_PAIR))
    for name, more in (("whole search", ()), ("steering alone", ("--min-drop", 0.5))):
        words = ("diff", *INT8_PAIR, "--data", IMAGENETTE, "--time", "25s", *more, *RUN)
        marks = [
            (second, int(found[1].replace(",", "")))
            for second, line in timed_lines(*words)
            if (found := re.match(r"weaknesses: .* left \(([\d,]+) queries", line))
        ]
        rate = (marks[-1][1] - marks[0][1]) / (marks[-1][0] - marks[0][0])
        figures = {"of_onnxruntime": rate * query, "of_openvino": rate * quickest}
        report(name, **{key: round(value, 2) for key, value in figures.items()})


def start_up():
    query = bare_query(INT8_PAIR)
    folder = WORK / "two-hundred"
    for source in [] if folder.exists() else IMAGENETTE.glob("val/*"):
        (folder / source.name).mkdir(parents=True)
        for file in sorted(source.iterdir())[:20]:
            (folder / source.name / file.name).symlink_to(file)
    for name, data in (("check", (folder,)), ("check --limit", (IMAGENETTE, "--limit", 200))):
        seconds = [second for second, _ in timed_lines("check", *INT8_PAIR, "--data", *data)]
        report(name, bare_queries=round(seconds[-1] / query), first_line=round(seconds[0], 2))
    with tempfile.TemporaryDirectory() as cache:
        for name in ("resnet18-6bit", "resnet18-pruned"):
            models = (WORK / "pairs/resnet18.onnx", WORK / f"pairs/{name}.onnx")
            words = ("gate", *models, "--data", IMAGENETTE, "--queries", 2000, *RUN)
            seconds = [0, *(second for second, _ in timed_lines(*words, cache=cache))]
            pause = max(later - earlier for earlier, later in pairwise(seconds))
            report(f"gate {name}", seconds=round(seconds[-1], 1), longest_pause=round(pause, 1))


def large_photographs():
    folder = WORK / "large"
    for file in [] if folder.exists() else sorted(IMAGENETTE.glob("val/*/*"))[::5]:
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        pixels = np.asarray(Image.open(file).convert("RGB").resize((4000, 3000)))
        # A camera's grain is most of what a decoder has to unpack.
        grain = np.tile(np.random.randint(0, 14, (300, 400, 1), np.uint8), (10, 10, 1))
        picture = Image.fromarray(np.minimum(pixels, 242) + grain)
        picture.save(folder / file.parent.name / file.name, quality=90)
    small = [SHARED / f"planted/imagenette/{name}.onnx" for name in ("reference", "fault-1")]
    for command in ("gate", "diff"):
        for models in (small, INT8_PAIR):
            lines = timed_lines(command, *models, "--data", folder, "--time", "10s", *RUN)
            report(f"{command} {models[0].name}", seconds=round(list(lines)[-1][0], 1))


def truth_of(models):
    path = models[1].with_suffix(".json")
    if not path.exists():
        drops = json_of(sys.executable, SWEEP, "truth", *models, IMAGENETTE, 200)
        path.write_text(json.dumps(drops))
    return json.loads(path.read_text())


def real_pairs(*candidates):
    """A greatest weakness has 80% of the greatest drop. The peer's failed budgets are free."""
    folder = WORK / "pairs"
    if not folder.exists():
        subprocess.run([sys.executable, ROOT / "tests/bench/make_pairs.py", IMAGENETTE, folder])
    for name in candidates or CANDIDATES:
        models = (folder / f"{name.split('-')[0]}.onnx", folder / f"{name}.onnx")
        drops = truth_of(models)
        greatest = [side for side in drops if drops[side] >= 0.8 * max(drops.values())]
        ours = peer = None
        words = ("diff", *models, "--data", IMAGENETTE, "--time", "45s", "--min-drop", 0.05, *RUN)
        for second, line in timed_lines(*words):
            if any(confirms(line, models[1], side) for side in greatest if side in WORDS):
                ours = round(second, 1)
                break
        for queries in (250, 500, 1000, 2000):
            start = time.perf_counter()
            words = ("halving", *models, IMAGENETTE, queries, 0, 0.05)
            if json_of(sys.executable, SWEEP, *words) in greatest:
                peer = round(time.perf_counter() - start, 1)
                break
        report(name, greatest={side: drops[side] for side in greatest}, ours=ours, peer=peer)


os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
run_parts(int8_pair, search_rate, real_pairs, start_up, large_photographs)
