"""Save tiny models as timm and transformers do, with their own outputs for an oblong picture.

usage: make_pretrained.py tests/stored/pretrained     (needs timm and transformers)
"""

import json
import sys
from pathlib import Path

import numpy as np
import timm
import torch
import transformers as hf
from PIL import Image
from safetensors.torch import save_file
from timm.models.resnet import BasicBlock, ResNet

ROOT = Path(sys.argv[1])
ROOT.mkdir(parents=True, exist_ok=True)
torch.manual_seed(0)
coarse = np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8)
picture = Image.fromarray(coarse).resize((61, 45), Image.Resampling.BICUBIC)
picture.save(ROOT / "picture.png")


def shaken(model):
    """Fresh norms and biases are ones and zeros, which would hide a mistake."""
    for name, value in model.state_dict().items():
        if name.endswith("running_var"):
            value.uniform_(0.5, 1.5)
        elif value.is_floating_point():
            value.add_(torch.randn_like(value) * 0.2)
    return model.eval().requires_grad_(False)


def save_timm():
    model = shaken(ResNet(BasicBlock, (1, 2, 1, 1), num_classes=3, channels=(4, 4, 6, 6)).half())
    settings = {
        "input_size": [3, 32, 32],
        "interpolation": "bicubic",
        "crop_pct": 0.9,
        "mean": [0.4, 0.5, 0.6],
        "std": [0.2, 0.3, 0.25],
    }
    (ROOT / "timm").mkdir(exist_ok=True)
    config = {"architecture": "resnet18", "pretrained_cfg": settings}
    (ROOT / "timm/config.json").write_text(json.dumps(config) + "\n")
    save_file(model.state_dict(), ROOT / "timm/model.safetensors")
    return model.float()(timm.data.create_transform(**settings)(picture)[None])


def save(name, model, processor):
    shaken(model).save_pretrained(ROOT / name)
    processor.save_pretrained(ROOT / name)
    return model(**processor(picture, return_tensors="pt")).logits


small = dict(hidden_size=12, num_hidden_layers=2, num_attention_heads=3, num_labels=3)
resnet = hf.ResNetConfig(embedding_size=4, hidden_sizes=[8, 16], depths=[1, 2], num_labels=3)
outputs = {
    "timm": save_timm(),
    "resnet": save(
        "resnet",
        hf.ResNetForImageClassification(resnet),
        hf.ConvNextImageProcessorPil(size={"shortest_edge": 32}, crop_pct=0.875, resample=3),
    ),
    "vit": save(
        "vit",
        hf.ViTForImageClassification(
            hf.ViTConfig(image_size=32, patch_size=8, intermediate_size=16, **small)
        ),
        hf.ViTImageProcessorPil(size={"height": 32, "width": 32}),
    ),
    "dinov2": save(
        "dinov2",
        hf.Dinov2ForImageClassification(hf.Dinov2Config(image_size=70, patch_size=7, **small)),
        hf.BitImageProcessorPil(size={"shortest_edge": 33}, crop_size={"height": 28, "width": 28}),
    ),
}
np.savez(ROOT / "outputs.npz", **{name: value.numpy() for name, value in outputs.items()})
