"""Save PyTorch models as TorchScript and ONNX, with their outputs and input gradients.

usage: make_torch.py FOLDER
A file STEM.HOW.EXTENSION must match STEM.npz; a black box's has no gradient.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import quantization
from torch import nn
from torch.nn import functional

ROOT = Path(sys.argv[1])


class Classic(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(1, 4, 3, padding=1),
            nn.BatchNorm2d(4),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
            nn.Conv2d(4, 6, 3),
            nn.LeakyReLU(0.1),
            nn.AvgPool2d(3, 2, 1),
        )
        self.head = nn.Sequential(nn.Linear(24, 8), nn.Dropout(), nn.Tanh(), nn.Linear(8, 3))

    def forward(self, x):
        x = self.features(x)
        return functional.log_softmax(self.head(x.view(x.size(0), -1)), dim=1)


class Modern(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.rand(1, 3, 1, 1))
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.Hardswish())
        self.block = nn.Sequential(
            nn.Conv2d(4, 4, 3, 2, 1, groups=4, bias=False),
            nn.BatchNorm2d(4),
            nn.ReLU6(),
            nn.Conv2d(4, 8, 1),
            nn.PReLU(8),
        )
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Hardsigmoid())
        self.head = nn.Sequential(nn.Linear(16, 6), nn.LayerNorm(6), nn.GELU(), nn.Linear(6, 3))

    def forward(self, x):
        x = self.stem((x - self.mean) / 0.25)
        y = self.block(x)
        y += functional.pad(x[:, :, ::2, ::2], [0, 0, 0, 0, 2, 2])
        y = torch.cat([y * self.gate(y), functional.silu(y)], 1)
        y = functional.max_pool2d(y, 2, ceil_mode=True)
        return self.head(y.permute(0, 2, 3, 1).mean([1, 2]))


class Transformer(nn.Module):
    """Its attention moves the batch axis, once as timm's does and once as torchvision's."""

    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, 8, 4, 4)
        self.token = nn.Parameter(torch.randn(1, 1, 8))
        self.qkv = nn.Linear(8, 24)
        self.attention = nn.MultiheadAttention(8, 2)
        self.head = nn.Linear(8, 3)

    def forward(self, x):
        x = self.patches(x).flatten(2).transpose(1, 2)
        x = torch.cat([self.token.expand(x.shape[0], -1, -1), x], 1)
        q, k, v = self.qkv(x).reshape(x.shape[0], 7, 3, 2, 4).permute(2, 0, 3, 1, 4).unbind(0)
        mixed = functional.scaled_dot_product_attention(q, k, v) + (q @ k.transpose(-2, -1)) @ v
        x = (x + mixed.transpose(1, 2).reshape(x.shape[0], 7, 8)).transpose(0, 1)
        return self.head(self.attention(x, x, x, need_weights=False)[0].transpose(0, 1)[:, 0])


class Norms(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3), nn.GroupNorm(2, 8))
        self.head = nn.Linear(4, 3)

    def forward(self, x):
        first, second = self.stem(x).chunk(2, 1)
        lengths = torch.linalg.vector_norm(first, 2.0, [2, 3])
        return self.head(lengths / (second.pow(2).sum([2, 3]) + 1).pow(0.5))


class OneAtATime(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(30, 3)

    def forward(self, x):
        return self.layer(x.view(1, -1)).softmax(1)


class Exotic(nn.Module):
    """Runs, but has an operator that the graph lacks."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(30, 3)

    def forward(self, x):
        return torch.sin(self.layer(x.flatten(1)))


def prepare(name, module, shape, white_box=True):
    for key, value in module.state_dict().items():
        if "running" in key:
            value.uniform_(0.5, 1.5)
    module.eval()
    x = torch.rand(5, *shape, requires_grad=True)
    y = torch.cat([module(row[None]) for row in x])
    extra = {"gradient": torch.autograd.grad(y[:, 0].sum(), x)[0].numpy()} if white_box else {}
    np.savez(ROOT / f"{name}.npz", x=x.detach().numpy(), y=y.detach().numpy(), **extra)
    torch.jit.script(module).save(ROOT / f"{name}.scripted.pt")
    torch.jit.trace(module, x[:1].detach()).save(ROOT / f"{name}.traced.pt")
    return module, x.detach()


def export(module, example, name, opset=17, fixed=False, **options):
    axes = None if fixed else {"x": {0: "batch"}}
    torch.onnx.export(
        module,
        (example,),
        ROOT / name,
        input_names=["x"],
        dynamic_axes=axes,
        opset_version=opset,
        dynamo=False,
        **options,
    )
    return ROOT / name


def save_as_run(path, x):
    """The reference for a file that differs from its source is ONNX Runtime, an image at a time."""
    session = onnxruntime.InferenceSession(path)
    y = np.concatenate([session.run(None, {"x": row[None]})[0] for row in x])
    np.savez(path.with_suffix(".npz"), x=x.astype(np.float32), y=y.astype(np.float32))


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, x):
        self.rows = iter(x)

    def get_next(self):
        return next(({"x": row[None]} for row in self.rows), None)


class FromBytes(nn.Sequential):
    def forward(self, x):
        return super().forward(x.permute(0, 3, 1, 2).float() / 255)


warnings.simplefilter("ignore")
torch.manual_seed(0)
(ROOT / "refused").mkdir(parents=True, exist_ok=True)

modern, x = prepare("modern", Modern(), (3, 10, 9))
for version in (11, 14, 17, 20):
    export(modern, x[:1], f"modern.opset{version}.onnx", version, fixed=version == 14)
for stem, kind in (("single", OneAtATime), ("exotic", Exotic)):
    small, x = prepare(stem, kind(), (1, 5, 6), white_box=stem == "single")
    export(small, x[:1], f"{stem}.any_batch.onnx")

for stem, kind in (("transformer", Transformer), ("norms", Norms)):
    module, x = prepare(stem, kind(), (3, 8, 12))
    export(module, x[:1], f"{stem}.opset17.onnx")
export(module, x[:1], "norms.opset20.onnx", 20)

classic, x = prepare("classic", Classic(), (1, 12, 10))
for version in (7, 9, 13):
    export(classic, x[:1], f"classic.opset{version}.onnx", version, fixed=version == 7)
export(classic, x[:1].repeat(8, 1, 1, 1), "classic.batch8.onnx", fixed=True)
export(
    classic, x, "classic.unfolded.onnx", do_constant_folding=False, keep_initializers_as_inputs=True
)
source = ROOT / "classic.opset13.onnx"
(ROOT / "classic.weights").unlink(missing_ok=True)
external = dict(save_as_external_data=True, location="classic.weights", size_threshold=64)
onnx.save(onnx.load(source), ROOT / "classic.external.onnx", **external)
escaping = onnx.load(ROOT / "classic.external.onnx", load_external_data=False)
onnx.save(escaping, ROOT / "refused" / "weightless.onnx")
for tensor in escaping.graph.initializer:
    for entry in tensor.external_data:
        if entry.key == "location":
            entry.value = "../classic.weights"
onnx.save(escaping, ROOT / "refused" / "escaping.onnx")

rows = x.numpy() * np.arange(1, 6, dtype=np.float32).reshape(-1, 1, 1, 1)
for form in ("QDQ", "QOperator"):
    target = ROOT / f"int8_{form}.onnx"
    quantization.quantize_static(source, target, Calibration(rows), quantization.QuantFormat[form])
    save_as_run(target, rows)
quantization.quantize_dynamic(
    source, ROOT / "int8_dynamic.onnx", weight_type=quantization.QuantType.QUInt8
)
save_as_run(ROOT / "int8_dynamic.onnx", rows)
pixels = (x * 255).byte().permute(0, 2, 3, 1)
save_as_run(export(FromBytes(classic).eval(), pixels, "uint8_nhwc.onnx"), pixels.numpy())

mlp, x = prepare("mlp", nn.Sequential(nn.Linear(36, 8), nn.ELU(), nn.Linear(8, 3)), (36,))
torch.save(mlp.state_dict(), ROOT / "refused" / "checkpoint.pth")
torch.save(mlp, ROOT / "refused" / "legacy.pt", _use_new_zipfile_serialization=False)
torch.export.save(torch.export.export(mlp, (x,)), ROOT / "refused" / "program.pt2")
torch.jit.trace(Classic().train(), torch.rand(2, 1, 12, 10), check_trace=False).save(
    ROOT / "refused" / "training.pt"
)
export(mlp.half(), x.half(), "mlp.float16.onnx")
plain, x = prepare("linear", nn.Sequential(nn.Linear(36, 3)), (36,))
export(plain.double(), x.double(), "linear.float64.onnx")
