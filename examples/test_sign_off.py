"""A sign-off as a test. Run it with `pytest examples/test_sign_off.py`."""

from pathlib import Path

import numpy as np
import numpy.typing as npt

import faultline

HERE = Path(__file__).parent


def stripes(images: npt.NDArray[np.uint8], strength: float) -> npt.NDArray[np.uint8]:
    """A failing sensor, which dims every other row by up to a fifth."""
    dimmed = images.astype(np.float32)
    dimmed[:, ::2] *= 1 - strength / 5
    return dimmed.round().astype(np.uint8)


def test_the_pruned_model_may_replace_the_original(tmp_path: Path) -> None:
    faultline.assert_passes(
        HERE / "original.onnx",
        HERE / "pruned.onnx",
        data=HERE / "fashion-mnist",
        own_edits={"stripes": stripes},
        edits="stripes,rotate=10",
        queries=10_000,
        tolerance=0.02,
        output=tmp_path,
    )
