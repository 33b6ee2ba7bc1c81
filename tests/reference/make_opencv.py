"""Save a picture, and what OpenCV makes of it with each filter.

usage: make_opencv.py tests/stored/opencv.npz     (needs OpenCV)
"""

import sys

import cv2
import numpy as np

FILTERS = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "bicubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
}
picture = np.random.default_rng(0).integers(0, 256, (18, 28, 3), np.uint8)
resized = {
    f"{name}_{height}": cv2.resize(picture, (width, height), interpolation=method)
    for name, method in FILTERS.items()
    for height, width in ((14, 10), (21, 34))
}
np.savez_compressed(sys.argv[1], picture=picture, **resized)
