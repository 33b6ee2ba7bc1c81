"""The networks that `rates export` wrote, as eager PyTorch: a torch call for each layer."""

import onnx
import torch
import torch.nn.functional as F
from onnx import helper, numpy_helper


def padded(x, pads, value=0.0):
    """The image and the padding that is left to the layer, which can only pad evenly."""
    top, left, bottom, right = pads
    if (top, left) == (bottom, right):
        return x, (top, left)
    return F.pad(x, (left, right, top, bottom), value=value), (0, 0)


def conv(a, x, weight, bias):
    x, padding = padded(x, a["pads"])
    return F.conv2d(x, weight, bias, a["strides"], padding, a["dilations"], a["group"])


def max_pool(a, x):
    x, padding = padded(x, a["pads"], -torch.inf)
    return F.max_pool2d(x, a["kernel_shape"], a["strides"], padding)


def pad(_, x, pads, value=0.0):
    before, after = pads.view(2, -1).flip(1).tolist()
    return F.pad(x, [side for pair in zip(before, after, strict=True) for side in pair])


LAYERS = {
    "Add": lambda _, x, y: x + y,
    "AveragePool": lambda a, x: F.avg_pool2d(x, a["kernel_shape"], a["strides"]),
    "BatchNormalization": lambda a, x, w, b, mean, variance: F.batch_norm(
        x, mean, variance, w, b, eps=a["epsilon"]
    ),
    "Conv": conv,
    "ConvTranspose": lambda a, x, w, b: F.conv_transpose2d(x, w, b, a["strides"], a["pads"][:2]),
    "Gemm": lambda _, x, w, b: F.linear(x, w, b),
    "Identity": lambda _, x: x,
    "LogSoftmax": lambda _, x: x.log_softmax(-1),
    "MaxPool": max_pool,
    "Mul": lambda _, x, y: x * y,
    "Pad": pad,
    "ReduceMean": lambda a, x: x.mean(a["axes"], keepdim=True),
    "Relu": lambda _, x: x.relu(),
    "Reshape": lambda _, x, shape: x.reshape(shape.tolist()),
    "Sigmoid": lambda _, x: x.sigmoid(),
    "Sub": lambda _, x, y: x - y,
    "Transpose": lambda a, x: x.permute(a["perm"]),
}


class Network:
    def __init__(self, path):
        graph = onnx.load(path).graph
        self.width = graph.input[0].type.tensor_type.shape.dim[1].dim_value
        self.weights = {w.name: torch.tensor(numpy_helper.to_array(w)) for w in graph.initializer}
        self.outputs = [output.name for output in graph.output]
        last_use = {name: i for i, node in enumerate(graph.node) for name in node.input}
        self.layers = [
            (
                LAYERS[node.op_type],
                {a.name: helper.get_attribute_value(a) for a in node.attribute},
                list(node.input),
                node.output[0],
                {name for name in node.input if last_use[name] == i},
            )
            for i, node in enumerate(graph.node)
        ]

    def __call__(self, x):
        values = {"input": x, **self.weights}
        for layer, attributes, inputs, output, spent in self.layers:
            values[output] = layer(attributes, *(values[name] for name in inputs))
            for name in spent:
                del values[name]
        return [values[name] for name in self.outputs]
