"""Serve any Python callable to Faultline. It needs only NumPy; copy it beside your script.

    from adapter import serve

    serve(lambda images: my_model(images))

`images` is float32 and already preprocessed, [N, H, W, C] unless the card gives another layout.
The callable returns logits or probabilities, [N, K]. The card is one line:

    command = python3 my_script.py
"""

import json
import math
import os
import sys
import traceback
from collections.abc import Callable

import numpy as np
import numpy.typing as npt

# Libraries print as they load and run, which would corrupt the answers. So from this import on,
# standard output leads to standard error, and only `serve` holds the real one.
_answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)


def serve(model: Callable[[npt.NDArray[np.float32]], npt.ArrayLike]) -> None:
    """Answer batches until Faultline closes standard input."""
    requests = sys.stdin.buffer
    while line := requests.readline():
        shape = json.loads(line)["shape"]
        values = bytearray(requests.read(4 * math.prod(shape)))
        images = np.frombuffer(values, "<f4").reshape(shape)
        try:
            scores = np.asarray(model(images), "<f4")
            scores = scores.reshape(len(scores), -1)
            answer = json.dumps({"shape": scores.shape}).encode() + b"\n" + scores.tobytes()
        except Exception as error:
            traceback.print_exc()
            answer = json.dumps({"error": repr(error)[:500]}).encode() + b"\n"
        _answers.write(answer)
        _answers.flush()
