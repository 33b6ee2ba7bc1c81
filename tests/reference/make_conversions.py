"""Save models that are easily misread, with what NumPy, Keras or PyTorch makes of them.

usage: make_conversions.py FOLDER
They take the images of FOLDER/data.npz, and STEM.npy holds a model's expected outputs.
"""

import json
import os
import sys
from pathlib import Path

os.environ["KERAS_BACKEND"] = "torch"

import h5py  # noqa: E402
import keras  # noqa: E402
import numpy as np  # noqa: E402
import onnx  # noqa: E402
import torch  # noqa: E402
from onnx import TensorProto, helper, numpy_helper  # noqa: E402
from scipy.special import softmax  # noqa: E402

ROOT = Path(sys.argv[1])
ROOT.mkdir(parents=True)
random = np.random.default_rng(0)
keras.utils.set_random_seed(0)

# Each class is brighter in one of three rows of pixels.
labels = np.arange(300) % 3
images = random.integers(0, 170, (300, 3, 3, 1))
images[np.arange(300), labels] += 85
np.savez(ROOT / "data.npz", x=images.astype(np.uint8), y=labels)
pixels = (images.reshape(300, 9) / 255).astype(np.float32)
kernel = (2 * np.repeat(np.eye(3), 3, axis=0) - 0.5).astype(np.float32)


def save(name, steps, kinds, expected):
    """Each step is an operator, its further inputs, and its attributes."""
    nodes, weights = [], []
    for number, (operator, constants, attributes) in enumerate(steps):
        names = [f"w{number}_{i}" for i in range(len(constants))]
        weights += map(numpy_helper.from_array, map(np.asarray, constants), names)
        inputs = [f"v{number}", *names]
        nodes.append(helper.make_node(operator, inputs, [f"v{number + 1}"], **attributes))
    first = helper.make_tensor_value_info("v0", kinds[0], ["batch", 9])
    last = helper.make_tensor_value_info(f"v{len(steps)}", kinds[1], ["batch", 3])
    graph = helper.make_graph(nodes, name, [first], [last], weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), ROOT / f"{name}.onnx")
    np.save(ROOT / f"{name}.npy", np.asarray(expected, np.float32))


def half_models():
    # Some products overflow, and some quotients are subnormal.
    gains = np.float16([40000, 1, 1e-3])
    steps = [
        ("Cast", [], {"to": TensorProto.FLOAT16}),
        ("Slice", [[0], [3], [1]], {}),
        ("Add", [np.float16(1)], {}),
        ("Mul", [gains], {}),
        ("Relu", [], {}),
        ("Div", [np.float16(60)], {}),
        ("Cast", [], {"to": TensorProto.FLOAT}),
    ]
    with np.errstate(over="ignore"):
        exact = images.reshape(300, 9)[:, :3].astype(np.float32) * np.float32(1 / 255)
        expected = (exact.astype(np.float16) + np.float16(1)) * gains / np.float16(60)
    save("half", steps, (TensorProto.FLOAT, TensorProto.FLOAT), expected)

    for policy in ("mixed_float16", "mixed_bfloat16"):
        dense = keras.layers.Dense(3, dtype=policy)
        model = keras.Sequential([keras.Input((9,)), dense])
        dense.set_weights([np.eye(9, 3, dtype=np.float32) * 2**15, np.zeros(3, np.float32)])
        model.add(keras.layers.Rescaling(4, dtype=policy))
        model.save(ROOT / f"{policy}.keras")
        np.save(ROOT / f"{policy}.npy", model(pixels).detach().float().numpy())


def quantised_model():
    """It takes (x - 0.5) / 0.5 in steps of 1/32, and gives logits in steps of 0.1."""
    step, zero, out_step, out_zero = np.float32(1 / 32), np.int8(27), np.float32(0.1), np.uint8(90)
    steps = [
        ("DequantizeLinear", [step, zero], {}),
        ("Relu", [], {}),
        ("MatMul", [2 * kernel], {}),
        ("QuantizeLinear", [out_step, out_zero], {}),
    ]
    logits = np.maximum(np.round((2 * pixels - 1) / step) * step, 0) @ (2 * kernel)
    save("int8", steps, (TensorProto.INT8, TensorProto.UINT8), softmax(logits, axis=1))
    # With its own answers as the labels, only the right scaling gets them all.
    np.savez(ROOT / "int8.npz", x=images.astype(np.uint8), y=logits.argmax(1))


def keras_models():
    first = keras.layers.Dense(8, activation="relu", trainable=False)
    norm = keras.layers.BatchNormalization(trainable=False)
    model = keras.Sequential([keras.Input((9,)), first, norm, keras.layers.Dense(3)])
    model.compile(keras.optimizers.Adam(0.05), keras.losses.SparseCategoricalCrossentropy(True))
    model.fit(pixels, labels, epochs=20, verbose=0)
    model.save(ROOT / "frozen.h5")
    np.save(ROOT / "frozen.npy", first.get_weights()[0].T.copy())

    layers = [keras.Input((9,)), keras.layers.Identity(), keras.layers.Dense(3)]
    keras.Sequential(layers).save(ROOT / "custom.h5")
    with h5py.File(ROOT / "custom.h5", "r+") as file:
        config = json.loads(file.attrs["model_config"])
        config["config"]["layers"][1]["class_name"] = "RandomProjection"
        file.attrs["model_config"] = json.dumps(config)


def scripted_model():
    layers = [torch.nn.Flatten(), torch.nn.Linear(784, 10)]
    traced = torch.jit.trace(torch.nn.Sequential(*layers).eval(), torch.zeros(1, 1, 28, 28))
    traced.save(ROOT / "scripted.pt")


half_models()
quantised_model()
keras_models()
scripted_model()
