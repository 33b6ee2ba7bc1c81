"""Save Keras models, with their outputs and input gradients as Keras computes them.

usage: make_keras.py FOLDER
It runs on Keras 3, and on TensorFlow's Keras 2, which made the files in tests/stored.
"""

import os
import sys
from pathlib import Path

os.environ["KERAS_BACKEND"] = "torch"

import keras  # noqa: E402
import numpy as np  # noqa: E402
from keras import layers  # noqa: E402

ROOT = Path(sys.argv[1])
KERAS_3 = keras.__version__.startswith("3")


def plain():
    return keras.Sequential(
        [
            keras.Input((13, 10, 3)),
            layers.RandomFlip(),
            layers.RandomRotation(0.1),
            layers.Rescaling(2.0, -1),
            layers.Conv2D(4, 4, strides=2, padding="same", activation="relu"),
            layers.Conv2D(4, (3, 2), padding="same", dilation_rate=2, groups=2, use_bias=False),
            layers.BatchNormalization(scale=False),
            layers.PReLU(shared_axes=[1, 2]),
            layers.MaxPooling2D(2, padding="same"),
            layers.ZeroPadding2D(((1, 0), (2, 1))),
            layers.Cropping2D(((0, 1), (1, 0))),
            layers.Flatten(),
            layers.Dropout(0.5),
            layers.Dense(7, activation="tanh"),
            layers.BatchNormalization(),
            layers.LeakyReLU(0.1),
            layers.Dense(3, activation="softmax"),
        ]
    )


def residual():
    image = keras.Input((12, 12, 3))
    x = layers.Normalization(mean=[0.4, 0.5, 0.6], variance=[0.1, 0.2, 0.3])(image * 1.5 - 0.25)
    x = layers.Conv2D(4, 3, padding="same", activation="swish")(x - np.float32([0.1, 0.5, 0.9]))
    x = layers.MaxPooling2D(3, 1)(layers.ZeroPadding2D()(x * np.float32([-1, 2, -3, 4])))
    shared = layers.Conv2D(4, 3, padding="same", activation="elu")
    x = layers.Add()([x, shared(layers.BatchNormalization()(shared(x)))])
    y = layers.DepthwiseConv2D(3, strides=2, padding="same", depth_multiplier=2)(x)
    y = layers.ReLU(6.0)(y)
    gate = layers.Dense(8, activation="hard_sigmoid")(layers.GlobalAveragePooling2D()(y))
    y = layers.Multiply()([y, layers.Reshape((1, 1, 8))(gate)])
    z = layers.SeparableConv2D(8, 3, strides=2, padding="same", activation="gelu")(x)
    x = layers.Concatenate()([y - z, layers.Average()([y, z]), layers.Maximum()([y, z])])
    x = layers.LayerNormalization()(layers.AveragePooling2D(2)(x))
    x = layers.GroupNormalization(2)(x)
    x = layers.Dense(5, activation="selu")(x)
    return keras.Model(image, layers.Dense(3)(layers.GlobalMaxPooling2D()(x)))


def nested():
    image = keras.Input((8, 8, 2))
    x = layers.BatchNormalization()(layers.Conv2D(3, 3, activation="softplus")(image))
    stem = keras.Model(image, layers.Conv2D(3, 1)(x))
    stem.layers[1].trainable = False
    body = keras.Sequential([keras.Input((8, 8, 2)), stem, layers.BatchNormalization()])
    image = keras.Input((11, 12, 1))
    x = layers.Conv2D(2, 1)(layers.CenterCrop(8, 8)(layers.Resizing(9, 14)(image)))
    x = layers.Subtract()([body(x), body(layers.Permute((2, 1, 3))(x))])
    head = keras.Sequential([keras.Input((12, 12, 3)), layers.Flatten(), layers.Dense(1)])
    return keras.Model(image, layers.Activation("sigmoid")(head(layers.UpSampling2D()(x))))


def channels_first():
    first = dict(data_format="channels_first")
    return keras.Sequential(
        [
            keras.Input((3, 9, 8)),
            layers.Conv2D(4, 3, activation="softsign", **first),
            layers.BatchNormalization(axis=1),
            layers.MaxPooling2D(**first),
            layers.Flatten(**first),
            layers.Dense(3),
            layers.Softmax(),
        ]
    )


def activations():
    image = keras.Input((6,))
    names = """celu exponential glu hard_shrink hard_tanh log_sigmoid soft_shrink sparse_plus
        sparse_sigmoid sparsemax squareplus tanh_shrink""".split()
    parts = [layers.Dense(4, activation=name)(image * 4 - 2) for name in names]
    # Keras misjudges the width of glu, so no Dense can follow. This mixes all into the first.
    return keras.Model(image, layers.Softmax()(layers.Concatenate()(parts)))


def application(build, **options):
    return lambda: build(input_shape=(32, 32, 3), weights=None, classes=3, **options)


def outputs_and_gradient(model, x):
    """The gradient is of the first output column's sum."""
    if KERAS_3:
        import torch

        given = torch.tensor(x, requires_grad=True)
        y = model(given, training=False)
        return y.detach().numpy(), torch.autograd.grad(y[:, 0].sum(), given)[0].numpy()
    import tensorflow as tf

    given = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(given)
        y = model(given, training=False)
        first = y[:, 0]
    return y.numpy(), tape.gradient(first, given).numpy()


def randomise(model, random):
    """Fresh biases and statistics are zeros and ones, which would hide mistakes."""
    values = []
    for weight, value in zip(model.weights, model.get_weights(), strict=True):
        if "variance" in weight.name or "gamma" in weight.name:
            value = random.uniform(0.7, 1.3, value.shape)
        elif "kernel" in weight.name:
            depthwise = value.ndim == 4 and value.shape[3] == 1
            fan_in = np.prod(value.shape[: 2 if depthwise else -1])
            value = random.normal(0, fan_in**-0.5, value.shape)
        else:
            value = random.normal(0, 0.2, value.shape)
        values.append(value)
    model.set_weights(values)


builders = {"plain": plain, "residual": residual, "nested": nested}
if KERAS_3:
    builders |= {
        "activations": activations,
        "channels_first": channels_first,
        "mobilenet_v2": application(keras.applications.MobileNetV2, alpha=0.35),
        "mobilenet_v3": application(keras.applications.MobileNetV3Small),
    }
ROOT.mkdir(parents=True, exist_ok=True)
for name, builder in builders.items():
    generator = np.random.default_rng(0)
    network = builder()
    randomise(network, generator)
    inputs = generator.random((3, *network.input_shape[1:]), np.float32)
    outputs, gradient = outputs_and_gradient(network, inputs)
    stem = f"keras{keras.__version__[0]}_{name}"
    np.savez(ROOT / f"{stem}.npz", x=inputs, y=outputs, gradient=gradient)
    network.save(ROOT / f"{stem}.keras")
    network.save(ROOT / f"{stem}.h5")

if KERAS_3:
    refused = ROOT / "refused"
    refused.mkdir(exist_ok=True)
    plain().save_weights(refused / "only.weights.h5")
    keras.Sequential([keras.Input((4,)), layers.Lambda(lambda x: x * 2)]).save(
        refused / "lambda.h5"
    )

    class Dense(layers.Dense):
        def call(self, x):
            return -super().call(x)

    keras.Sequential([keras.Input((4,)), Dense(3)]).save(refused / "custom.keras")
