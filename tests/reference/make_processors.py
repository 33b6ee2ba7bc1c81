"""Save processors' settings, each with a sample of what transformers makes of a picture by them.

usage: make_processors.py tests/stored/pretrained     (needs timm and transformers)
"""

import json
import sys
from pathlib import Path

import numpy as np
import transformers as hf
from PIL import Image

ROOT = Path(sys.argv[1])
SAMPLED = 24
picture = Image.open(ROOT / "picture.png")
cases = []


def add(settings, processor):
    values = processor(picture, return_tensors="pt")["pixel_values"][0].numpy()
    # A step that is prime meets every part of the picture.
    sample = values.flat[np.arange(SAMPLED) * 104_729 % values.size]
    rounded = [round(float(value), 5) for value in sample]
    cases.append({"settings": settings, "shape": values.shape, "values": rounded})


def add_file(name, **keys):
    """As an early release wrote it, and as today's writes it again."""
    processor = getattr(hf, f"{name}ImageProcessorPil").from_dict(dict(keys))
    add({"feature_extractor_type": f"{name}FeatureExtractor", **keys}, processor)
    if keys:
        add(json.loads(processor.to_json_string()), processor)


USUAL = "Beit Bit CLIP ConvNext DeiT EfficientNet Levit MobileNetV1 MobileNetV2 PoolFormer Pvt"
for name in (*USUAL.split(), "Segformer", "Siglip", "ViT"):
    add_file(name)
oblong = {"height": 30, "width": 36}
add_file("Beit", size=33, crop_size=28, do_center_crop=True, reduce_labels=False)
add_file("CLIP", size=33, crop_size=28)
add_file("ConvNext", size=32, crop_pct=0.8)
add_file("DeiT", size=36, crop_size=31)
add_file("EfficientNet", size=32, resample=0, image_std=[0.4, 0.5, 0.6])
add_file("EfficientNet", size=32, rescale_offset=True, rescale_factor=1 / 127.5, include_top=False)
add_file("EfficientNet", size=32, do_normalize=False, do_center_crop=True, crop_size=25)
add_file("Levit", size=32, crop_size=32)
add_file("Levit", size=oblong, crop_size=28)
add_file("MobileViT", size=288, do_flip_channels=True)
add_file("MobileViT", size=36, crop_size=32, do_flip_channel_order=False, do_normalize=True)
add_file("PoolFormer", size={"height": 32, "width": 32}, crop_size=32)
add_file("PoolFormer", size=oblong, crop_size=28, crop_pct=0.8)
add_file("Segformer", size=32, do_center_crop=True, crop_size=20)
add_file("ViT", size=[30, 36], resample=1, do_rescale=False, do_normalize=False)
wrapper = hf.TimmWrapperImageProcessor(
    {"input_size": [3, 32, 32], "crop_pct": 0.9, "mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.25]},
    architecture="resnet18",
)
add(json.loads(wrapper.to_json_string()), wrapper)
(ROOT / "processors.json").write_text("[" + ",\n".join(map(json.dumps, cases)) + "]\n")
