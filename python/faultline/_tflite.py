"""TFLite files, on LiteRT's own interpreter."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from faultline._engine import InputError, Subject


def subject(path: Path) -> Subject:
    """It takes and gives real numbers, so the engine works out its preprocessing as any model's."""
    try:
        from ai_edge_litert.interpreter import Interpreter

        interpreter = Interpreter(str(path), num_threads=len(os.sched_getaffinity(0)))
        interpreter.allocate_tensors()
    except ImportError:
        raise InputError(f"{path}: TFLite needs LiteRT.\nRun: pip install ai-edge-litert") from None
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{path}: LiteRT cannot load it: {error}\nConvert it again.") from None
    inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
    if len(inputs) != 1 or len(outputs) != 1:
        raise InputError(
            f"{path}: it has {len(inputs)} inputs and {len(outputs)} outputs.\n"
            "Convert it with the image as its one input and the scores as its one output."
        )
    taken, given = inputs[0], outputs[0]

    def scores_of(sample: npt.NDArray[np.float32]) -> npt.NDArray[Any]:
        scale, zero = taken["quantization"]
        if np.issubdtype(taken["dtype"], np.integer):
            bounds = np.iinfo(taken["dtype"])
            sample = np.clip(np.round(sample / (scale or 1)) + zero, bounds.min, bounds.max)
        # A fixed batch is filled with copies.
        batch = np.broadcast_to(sample, taken["shape"]).astype(taken["dtype"], order="C")
        interpreter.set_tensor(taken["index"], batch)
        interpreter.invoke()
        scale, zero = given["quantization"]
        scores: npt.NDArray[np.float32] = interpreter.get_tensor(given["index"])[0].astype("f4")
        return np.asarray((scores - zero) * (scale or 1))

    ends: tuple[float, ...] = ()
    if np.issubdtype(taken["dtype"], np.integer):
        scale, zero = taken["quantization"]
        bounds = np.iinfo(taken["dtype"])
        ends = tuple(float((end - zero) * (scale or 1)) for end in (bounds.min, bounds.max))
    types = {np.dtype(tensor["dtype"]).name for tensor in interpreter.get_tensor_details()}
    return Subject(
        str(path),
        lambda batch: np.stack([scores_of(sample) for sample in batch]),
        tuple(int(side) for side in taken["shape"][1:]),
        8 if types & {"int8", "uint8"} else 16 if "float16" in types else 32,
        ends,
    )
