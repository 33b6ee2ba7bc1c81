"""The user's own edits."""

import inspect
import random
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from faultline._engine import InputError, Pixels, SeededEdit

# From uint8 [N, H, W, C] images and a strength from 0 to 1, and perhaps a `seed`, to such images.
Edit: TypeAlias = Callable[..., npt.ArrayLike]


def seeded(name: str, edit: Edit) -> SeededEdit:
    """The engine makes an image again for its report, so chance must go by the image's seed."""
    takes_seed = "seed" in inspect.signature(edit).parameters

    def apply(images: Pixels, strength: float, seed: int) -> Pixels:
        states = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed)
        try:
            result = np.asarray(edit(images, strength, **({"seed": seed} if takes_seed else {})))
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])
        if result.dtype != np.uint8 or result.squeeze().shape != images.squeeze().shape:
            raise InputError(
                f'the edit "{name}": it turns uint8 {images.shape} into {result.dtype} '
                f"{result.shape}.\nReturn uint8 images of the same shape."
            )
        return result

    return apply
