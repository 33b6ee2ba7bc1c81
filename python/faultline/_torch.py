"""A torch module as a file, with the preprocessing that timm or transformers states for it."""

import copy
import hashlib
import importlib.util
import io
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import torch

from faultline._engine import InputError
from faultline._models import Model

USUAL_SAMPLES = [(3, 224, 224), (3, 32, 32), (1, 28, 28), (1, 32, 32), (3, 64, 64), (3, 128, 128)]


def settings_of(stated: Model, name: str) -> dict[str, dict[str, Any]]:
    """The files that the model would have on the Hub, which the engine knows how to follow."""
    module: Any = stated.model
    files: dict[str, Any] = {}
    if "input_size" in getattr(module, "pretrained_cfg", {}):
        used = ("input_size", "interpolation", "crop_pct", "crop_mode", "mean", "std")
        timm = {key: value for key, value in module.pretrained_cfg.items() if key in used}
        files["config.json"] = {"pretrained_cfg": timm}
    if stated.processor is not None:
        files["preprocessor_config.json"] = json.loads(stated.processor.to_json_string())
    config = getattr(module, "config", None)
    if config is None or not hasattr(config, "id2label"):
        return files
    files["config.json"] = {key: getattr(config, key, None) for key in ("id2label", "model_type")}
    if stated.processor is None and config.name_or_path:
        from transformers.utils import cached_file

        try:
            file = cached_file(config.name_or_path, "preprocessor_config.json")
            files["preprocessor_config.json"] = json.loads(Path(file).read_bytes())
        except OSError:
            warnings.warn(f"{name} has no processor, so its input is worked out.", stacklevel=2)
    return files


class Logits(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, inner: Any) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, images: Any) -> Any:
        output = self.inner(images)
        output = getattr(output, "logits", output)
        return output[0] if isinstance(output, tuple | list) else output


class Network:
    def __init__(self, stated: Model, name: str, image_shape: tuple[int, ...] | None) -> None:
        self.name = name
        self.settings = settings_of(stated, name)
        # A copy, so that the user's own stays on its device, and in its mode.
        self.module = Logits(copy.deepcopy(stated.model)).cpu().eval().requires_grad_(False)
        self.sample = self.first_that_runs(self.likely_samples(stated, image_shape))

    def likely_samples(
        self, stated: Model, image_shape: tuple[int, ...] | None
    ) -> list[tuple[int, ...]]:
        if stated.sides:
            return [(channels, *stated.sides) for channels in (3, 1)]
        samples = []
        if timm := self.settings.get("config.json", {}).get("pretrained_cfg"):
            samples.append(tuple(timm["input_size"]))
        if isinstance(side := getattr(getattr(stated.model, "config", None), "image_size", 0), int):
            samples += [(3, side, side)] if side else []
        if image_shape:
            samples.append((image_shape[2], *image_shape[:2]))
        return [*samples, *USUAL_SAMPLES]

    def first_that_runs(self, samples: list[tuple[int, ...]]) -> tuple[int, ...]:
        failures = []
        for sample in samples:
            try:
                self.module(torch.zeros(2, *sample))
                return sample
            except (AssertionError, RuntimeError, ValueError) as error:
                failures.append(error)
        raise InputError(
            f"{self.name}: it takes no float32 images of any size that was tried.\n"
            "Give it as faultline.Model(module, size=(HEIGHT, WIDTH))."
        ) from failures[0]

    def identity(self) -> bytes:
        """Tracing names things anew each time, but a resumed run must find the same file."""
        digest = hashlib.sha256(repr(self.module).encode())
        for name, value in self.module.state_dict().items():
            digest.update(name.encode())
            if isinstance(value, torch.Tensor):
                digest.update(value.dequantize().float().numpy().tobytes())
        digest.update(self.scores(self.probe(1, 1).numpy()).tobytes())
        return digest.digest()

    def probe(self, count: int, scale: float) -> Any:
        return scale * torch.rand(
            count, *self.sample, generator=torch.Generator().manual_seed(count)
        )

    def scores(self, batch: npt.NDArray[np.float32]) -> npt.NDArray[np.float32]:
        return np.asarray(self.module(torch.from_numpy(batch)), np.float32)

    def exported(self) -> tuple[str, bytes] | None:
        """A suffix and a file. None where that fails, or would freeze a branch on the image."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                # Recent releases of torch have no TorchScript.
                return (
                    (".pt", self.traced())
                    if hasattr(torch.jit, "trace")
                    else (".onnx", self.onnx())
                )
        except Exception as error:
            reason = str(error).partition("\n")[0]
            warnings.warn(f"{self.name} is tested as a black box: {reason}", stacklevel=2)
            return None

    def traced(self) -> bytes:
        script = torch.jit.trace(self.module, self.probe(2, 1), check_trace=False)
        for other in (self.probe(1, 0.1), self.probe(3, -2), self.probe(1, 255)):
            torch.testing.assert_close(script(other), self.module(other), equal_nan=True)
        file = io.BytesIO()
        torch.jit.save(script, file)
        return file.getvalue()

    def onnx(self) -> bytes:
        if importlib.util.find_spec("onnx") is None:
            raise ValueError("for gradients and more speed, run `pip install onnx`.")
        if any(".quantized" in type(part).__module__ for part in self.module.modules()):
            raise ValueError("its quantised layers would round otherwise in ONNX.")
        files = set()
        for scale in (1, -2, 255):
            file = io.BytesIO()
            names = {"input_names": ["images"], "dynamic_axes": {"images": {0: "batch"}}}
            torch.onnx.export(self.module, (self.probe(1, scale),), file, dynamo=False, **names)
            files.add(file.getvalue())
        if len(files) > 1:
            raise ValueError("what it computes depends on the image.")
        return files.pop()
