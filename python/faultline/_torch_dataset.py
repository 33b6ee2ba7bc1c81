"""Findings for the user's own training."""

from collections.abc import Callable
from typing import Any

import torch
from PIL import Image

from faultline._findings import Findings


class FindingsDataset(torch.utils.data.Dataset):  # type: ignore[misc]
    def __init__(self, findings: Findings, transform: Callable[[Any], Any] | None) -> None:
        self.findings, self.transform, self.classes = findings, transform, findings.class_names

    def __len__(self) -> int:
        return len(self.findings)

    def __getitem__(self, row: int) -> tuple[Any, int]:
        pixels, label = self.findings.images[row], int(self.findings.labels[row])
        if self.transform is None:
            return torch.tensor(pixels).permute(2, 0, 1) / 255, label
        picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        return self.transform(picture), label
