"""Writes five real pairs of Imagenette classifiers, which take pixels from 0 to 1.

usage: make_pairs.py IMAGENETTE FOLDER     (needs torch, timm and onnxruntime)
"""

import copy
import sys
from pathlib import Path

import numpy as np
import timm
import torch
from onnxruntime import quantization
from PIL import Image

DATA, FOLDER = map(Path, sys.argv[1:])
CLASSES = [0, 217, 482, 491, 497, 566, 569, 571, 574, 701]


class Classifier(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        self.network = timm.create_model(name, pretrained=True)
        head = self.network.get_classifier()
        head.weight.data, head.bias.data = head.weight[CLASSES], head.bias[CLASSES]
        self.mean = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
        self.deviation = torch.tensor([0.229, 0.224, 0.225])[:, None, None]

    def forward(self, pixels):
        return self.network((pixels - self.mean) / self.deviation)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.files = iter(sorted((DATA / "train").glob("*/*"))[::30])

    def get_next(self):
        if (file := next(self.files, None)) is None:
            return None
        picture = Image.open(file).convert("RGB").resize((224, 224), Image.BILINEAR)
        return {"pixels": np.asarray(picture, np.float32).transpose(2, 0, 1)[None] / 255}


def save(model, name, change=lambda weights: weights):
    model = copy.deepcopy(model).eval()
    for weights in model.parameters():
        if weights.dim() == 4:
            weights.data = change(weights.data)
    torch.onnx.export(
        model,
        (torch.zeros(1, 3, 224, 224),),
        FOLDER / f"{name}.onnx",
        input_names=["pixels"],
        dynamic_axes={"pixels": {0: "batch"}},
        dynamo=False,
    )


def pruned(share):
    return lambda weights: weights * (weights.abs() > weights.abs().quantile(share))


def rounded(bits):
    def change(weights):
        step = weights.abs().amax((1, 2, 3), keepdim=True).clamp(1e-12) / (2 ** (bits - 1) - 1)
        return (weights / step).round() * step

    return change


def quantise(name, **options):
    old, new = FOLDER / f"{name}.onnx", FOLDER / f"{name}-int8.onnx"
    quantization.quantize_static(old, new, Calibration(), **options)


FOLDER.mkdir(parents=True, exist_ok=True)
resnet18 = Classifier("resnet18.a1_in1k")
save(resnet18, "resnet18")
save(resnet18, "resnet18-pruned", pruned(0.4))
save(resnet18, "resnet18-6bit", rounded(6))
mobilenet = Classifier("mobilenetv3_small_100.lamb_in1k")
save(mobilenet, "mobilenet")
save(mobilenet, "mobilenet-pruned", pruned(0.2))
quantise("mobilenet", per_channel=True)
save(Classifier("resnet50.a1_in1k"), "resnet50")
quantise("resnet50")
