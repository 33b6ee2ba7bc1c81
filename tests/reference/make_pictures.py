"""Save a picture, and what Pillow and PyTorch make of it when they resize and crop.

Also save picture files that are easy to decode wrongly, beside the pixels that they hold.

usage: make_pictures.py FOLDER
"""

import struct
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps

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
ramp = Image.fromarray(np.arange(640, dtype=np.int32)[None])
for side in (256, 640):
    chosen = ramp.crop((0, 0, side, 1)).resize((224, 1), Image.Resampling.NEAREST)
    results[f"nearest_of_{side}"] = np.array(chosen).astype(np.uint8)
np.savez(ROOT / "resized.npz", **{k: np.ascontiguousarray(v) for k, v in results.items()})

FILES = ROOT / "files"
FILES.mkdir()
small = pixels[:5, :7]
expected = {"stored": small, "stored_grey": small[..., 0]}


def opened(name):
    # From a path, Pillow maps a plain grey TIFF into memory, and turns it wrongly.
    with (FILES / name).open("rb") as file:
        return ImageOps.exif_transpose(Image.open(file))


for turn in range(1, 9):
    exif = Image.Exif()
    exif[0x0112] = turn
    Image.fromarray(small).save(FILES / f"turn{turn}.tif", exif=exif)
    Image.fromarray(small).save(FILES / f"turn{turn}.webp", exif=exif, lossless=True)
    Image.fromarray(small[..., 0] * np.uint16(257)).save(FILES / f"turn{turn}.16.tif", exif=exif)
    for name in (f"turn{turn}.tif", f"turn{turn}.webp"):
        expected[name] = opened(name)
    expected[f"turn{turn}.16.tif"] = (np.array(opened(f"turn{turn}.16.tif")) // 257).astype("u1")

translucent = Image.fromarray(np.dstack([small, pixels[5:10, :7, 0]]))
translucent.save(FILES / "alpha.tif")
translucent.save(FILES / "alpha_lzw.tif", compression="tiff_lzw")
translucent.convert("LA").save(FILES / "alpha_grey.tif")
# Pillow writes no colours that are multiplied by alpha, so the tag ExtraSamples is changed.
Image.frombytes("RGBA", (7, 5), translucent.convert("RGBa").tobytes()).save(FILES / "times.tif")
straight, multiplied = (struct.pack("<HHII", 338, 3, 1, kind) for kind in (2, 1))
(FILES / "times.tif").write_bytes((FILES / "times.tif").read_bytes().replace(straight, multiplied))
for name in ("alpha.tif", "alpha_lzw.tif", "alpha_grey.tif", "times.tif"):
    expected[name] = opened(name).convert("L" if "grey" in name else "RGB")

for kind, white in (("P2", 15), ("P3", 255), ("P3", 1000), ("P5", 10), ("P6", 100), ("P6", 4095)):
    values = np.rint((small if kind in ("P3", "P6") else small[..., 0]) / 255 * white).astype(int)
    text = " ".join(map(str, values.flat)).encode()
    body = text if kind in ("P2", "P3") else values.astype(">u2" if white > 255 else "u1").tobytes()
    name = f"{kind}_{white}.ppm"
    (FILES / name).write_bytes(f"{kind}\n# A comment\n7 5\n{white}\n".encode() + body)
    expected[name] = opened(name)
np.savez(ROOT / "files.npz", **{k: np.ascontiguousarray(v) for k, v in expected.items()})
