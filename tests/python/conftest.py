import gzip
import os
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

os.environ["KERAS_BACKEND"] = "torch"
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def garments():
    def read(name, header):
        packed = (EXAMPLES / "fashion-mnist" / name).read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    images = read("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28, 1)
    return images[:1500], read("t10k-labels-idx1-ubyte.gz", 8)[:1500].astype(np.int64)


@pytest.fixture(scope="session")
def original():
    """The example model as a function of uint8 images."""
    session = onnxruntime.InferenceSession(EXAMPLES / "original.onnx")
    name = session.get_inputs()[0].name
    return lambda images: session.run(None, {name: images.transpose(0, 3, 1, 2) / np.float32(255)})[
        0
    ]
