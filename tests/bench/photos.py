"""Check Faultline on photographs against timm and transformers, for docs/benchmarks.md.

usage: photos.py SHARED WORK [PART...], as for targets.py, but with a Python that has those two

`agreement:N` uses N pictures of each set. `confirmed:RUN` audits a run on Imagenette, in WORK.
"""

import json
import random

import h5py
import numpy as np
import timm
import torch
import transformers
from common import SHARED, WORK, faultline, report, run_parts, timed
from PIL import Image

IMAGENETTE = SHARED / "data/imagenette"
VIT = "google/vit-base-patch16-224"
CLASSIFIERS = ("timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k", "microsoft/resnet-50", VIT)


def own_framework(name):
    """A function from a picture to its class."""
    if name.startswith("timm/"):
        model = timm.create_model(f"hf_hub:{name}", pretrained=True).eval()
        prepare = timm.data.create_transform(**timm.data.resolve_data_config({}, model=model))
        return lambda picture: int(model(prepare(picture)[None]).argmax())
    model = transformers.AutoModelForImageClassification.from_pretrained(name).eval()
    prepare = transformers.AutoImageProcessor.from_pretrained(name, backend="pil")
    return lambda picture: int(model(**prepare(picture, return_tensors="pt")).logits.argmax())


def agreement(count="1000"):
    draw = random.Random(0)
    folder = WORK / f"pictures-{count}"
    folder.mkdir(exist_ok=True)
    for kind in ("imagenet-1000", "imagenette/val"):
        for file in draw.sample(sorted((SHARED / "data" / kind).glob("*/*")), int(count)):
            picture = Image.open(file).convert("RGB")
            if kind != "imagenet-1000":
                picture = picture.resize((draw.randint(200, 500), draw.randint(200, 500)))
            picture.save(folder / f"{len(list(folder.iterdir())):05}.jpg", quality=95)
    pictures = [Image.open(file) for file in sorted(folder.iterdir())]
    for name in CLASSIFIERS:
        faultline("predict", f"hf:{name}", "--data", folder, "-o", WORK / "p.npy", "--force")
        same = np.load(WORK / "p.npy").argmax(1) == list(map(own_framework(name), pictures))
        report(name, same=int(same.sum()), pictures=len(pictures))


def confirmed(run="run"):
    auditor = own_framework(VIT)
    columns = json.loads((WORK / run / "summary.json").read_text())["models"][0]["labels"]
    verdicts = []
    with h5py.File(WORK / run / "findings.h5") as file:
        for image, label, name in zip(
            file["images"], file["labels"], file["origin/source"], strict=True
        ):
            source = Image.open(IMAGENETTE / "val" / name.decode()).convert("RGB")
            if auditor(source) == columns[label]:
                verdicts.append(auditor(Image.fromarray(image)) == columns[label])
    report("confirmed", confirmed=sum(verdicts), of=len(verdicts))


def many_files():
    files = sorted(IMAGENETTE.glob("val/*/*"))
    models = [SHARED / f"planted/imagenette/{name}.onnx" for name in ("reference", "rounded")]
    for count in (10_000, 100_000):
        folder = WORK / f"links-{count}"
        for number in range(0 if folder.exists() else count):
            file = files[number % len(files)]
            (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
            (folder / file.parent.name / f"{number}.jpg").symlink_to(file)
        run = ("--data", folder, "--time", "30s", "-o", WORK / "many", "--force")
        seconds, megabytes = timed("diff", *models, *run)
        report(f"{count} files", seconds=seconds, megabytes=megabytes)


torch.set_grad_enabled(False)
run_parts(agreement, confirmed, many_files)
