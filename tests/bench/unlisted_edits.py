"""Plant faults under six edits that are no named ones, to test the learned edits.

usage: unlisted_edits.py SHARED mnist|imagenette OUT [DEVICE]
"""

import importlib
import math
import sys
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional


def axis(images: Tensor) -> Tensor:
    return torch.linspace(0, 1, images.shape[-1])


def wave(images: Tensor, strength: Tensor) -> Tensor:
    line = 2 * axis(images) - 1
    across = line + 0.12 * strength[:, 0] * torch.sin(1.5 * math.pi * line)[:, None]
    grid = torch.stack([across, line[:, None].expand_as(across)], -1)
    return functional.grid_sample(images, grid, padding_mode="border", align_corners=True)


def fade(images: Tensor, strength: Tensor) -> Tensor:
    return images * (1 - 0.8 * strength * axis(images)[:, None])


def glow(images: Tensor, strength: Tensor) -> Tensor:
    line = axis(images)
    return images + 0.35 * strength * torch.exp(-((line - 0.8) ** 2 + line[:, None] ** 2) / 0.1)


def green_sky(images: Tensor, strength: Tensor) -> Tensor:
    green = torch.tensor([-0.5, 1, -0.5]).view(3, 1, 1)
    return images * (1 + 0.3 * strength * green * (1 - axis(images))[:, None])


def sharpen(images: Tensor, strength: Tensor) -> Tensor:
    soft = functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
    return images + 2 * strength * (images - soft)


def blinds(images: Tensor, strength: Tensor) -> Tensor:
    return images * (1 - 0.5 * strength * torch.sin(3 * math.pi * axis(images))[:, None] ** 2)


# Each edit, with the class of its fault.
FAULTS: dict[str, list[tuple[Callable[[Tensor, Tensor], Tensor], str]]] = {
    "mnist": [(wave, "1"), (fade, "9"), (glow, "*")],
    "imagenette": [(green_sky, "5"), (sharpen, "7"), (blinds, "*")],
}


def main(shared: str, data: str, out: str, device: str = "cpu") -> None:
    sys.path.append(f"{shared}/tools")
    edits, plant = importlib.import_module("edits"), importlib.import_module("plant")
    torch.set_default_device(device)
    rows = ["name\tkind\tclasses\tconditions", "reference\treference\t*\t"]
    for edit, classes in FAULTS[data]:
        edits.TONES[edit.__name__] = edit
        rows.append(f"{edit.__name__}\tspot\t{classes}\t{edit.__name__}+")
    Path(out).mkdir(parents=True, exist_ok=True)
    plan = Path(out, "plan.tsv")
    plan.write_text("\n".join(rows) + "\n")
    plant.main(plan, Path(shared, "data", data), Path(out), 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
