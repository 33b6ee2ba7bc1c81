"""A run's findings, as arrays."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from faultline import _engine


@dataclass(frozen=True, repr=False)
class Findings:
    """Images on which a model fails. Labels are model-labelled, but for those of a review."""

    images: _engine.Pixels  # [N, H, W, C]
    labels: npt.NDArray[np.int64]
    predictions: npt.NDArray[np.int32]  # [N, models]; -1 where a model named no class.
    rows: npt.NDArray[np.int64]  # What a weakness's `examples` refer to.
    spaces: npt.NDArray[np.str_]  # "edited", "learned" or "generated".
    class_names: list[str]

    @staticmethod
    def of_run(path: Path, summary: dict[str, Any]) -> "Findings":
        review = summary.get("review", {})
        if summary["findings"] == review.get("unrecognisable", 0):
            return Findings(
                np.zeros((0, *summary["data"]["shape"]), np.uint8),
                np.zeros(0, np.int64),
                np.zeros((0, len(summary["models"])), np.int32),
                np.zeros(0, np.int64),
                np.zeros(0, np.str_),
                summary["data"]["class_names"],
            )
        with tempfile.TemporaryDirectory() as scratch:
            _engine.ask(["export", str(path), f"--output={scratch}/set.npz"], quiet=True)
            with np.load(f"{scratch}/set.npz") as arrays:
                return Findings(
                    arrays["x"],
                    arrays["y"],
                    arrays["predictions"],
                    arrays["finding"],
                    arrays["space"],
                    arrays["class_names"].tolist(),
                )

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<{len(self)} findings>"

    def table(self) -> dict[str, npt.NDArray[Any]]:
        """Columns for `pandas.DataFrame`."""
        names = np.array([*self.class_names, "no class"])
        answers = {f"answer_{i + 1}": names[column] for i, column in enumerate(self.predictions.T)}
        return {"finding": self.rows, "label": names[self.labels], **answers, "space": self.spaces}

    def to_torch(self, transform: Callable[[Any], Any] | None = None) -> Any:
        """A Dataset of (image, label). An image is a float [C, H, W] in 0..1, unless a `transform`
        is given: that gets a PIL image, as in torchvision's data sets."""
        from faultline._torch_dataset import FindingsDataset

        return FindingsDataset(self, transform)
