"""Save a picture, and what Pillow and PyTorch make of it when they resize and crop.

usage: make_pictures.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image

ROOT = Path(sys.argv[1])
ROOT.mkdir(parents=True, exist_ok=True)
pixels = np.random.default_rng(0).integers(0, 256, (53, 71, 3), np.uint8)
picture = Image.fromarray(pixels)
results = {"picture": pixels}
for name in ("bilinear", "bicubic", "lanczos", "nearest"):
    method = Image.Resampling[name.upper()]
    # A shorter side of 23 makes the longer 30, so the offsets are 1.5 and 5.
    results[f"{name}_round"] = picture.resize((30, 23), method).crop((5, 2, 25, 22))
    results[f"{name}_floor"] = picture.resize((30, 23), method).crop((5, 1, 25, 21))
    results[f"{name}_larger"] = picture.resize((90, 80), method)
for name in ("bilinear", "bicubic"):
    planes = torch.tensor(pixels).permute(2, 0, 1)[None].float()
    aliased = torch.nn.functional.interpolate(planes, (20, 20), mode=name)
    results[f"{name}_aliased"] = aliased[0].permute(1, 2, 0).round().clamp(0, 255).byte()
np.savez(ROOT / "resized.npz", **{k: np.ascontiguousarray(v) for k, v in results.items()})
