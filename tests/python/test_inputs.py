"""Each kind of model and data gives the accuracy that its own framework gives."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from conftest import EXAMPLES
from PIL import Image
from sklearn.linear_model import RidgeClassifier

import faultline


@pytest.fixture(scope="module")
def linear(garments):
    """The weights of a linear model of x/255, and its accuracy."""
    rows = garments[0].reshape(-1, 784) / 255
    fitted = RidgeClassifier(30).fit(rows, garments[1])
    return (
        5 * fitted.coef_.astype("f4"),  # As sure as a trained network is.
        5 * fitted.intercept_.astype("f4"),
        fitted.score(rows, garments[1]),
    )


def torch_model(weights, offsets):
    dense = torch.nn.Linear(784, 10)
    dense.load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(offsets)})
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Dropout(0.9), dense)


@pytest.fixture(params=["with TorchScript", "without"])
def any_torch(request, monkeypatch):
    if request.param == "without":
        monkeypatch.delattr(torch.jit, "trace")


def test_a_torch_module_has_gradients_and_stays_as_it_was(garments, linear, any_torch):
    module = torch_model(*linear[:2]).train()
    result = faultline.check(module, data=garments)
    assert result.accuracies == pytest.approx([linear[2]], abs=0.001)
    assert result.json["models"][0]["supports"]["gradients"]
    assert module.training and module[2].weight.requires_grad


def test_a_module_that_branches_on_the_image_is_called_as_it_is(garments, linear, any_torch):
    class Branching(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = torch_model(*linear[:2])

        def forward(self, images):
            return self.inner(images) if images.mean() < 2 else torch.zeros(len(images), 10)

    with pytest.warns(UserWarning, match="black box"):
        result = faultline.check(faultline.Model(Branching(), card={"range": 1}), data=garments)
    assert result.accuracies == pytest.approx([linear[2]], abs=0.001)


def test_the_preprocessing_of_timm_and_transformers_is_followed(garments, linear):
    weights, offsets, accuracy = linear
    # The same function of (x - 0.3) / 0.07, which is none of the usual scalings.
    timm, transformers = (torch_model(0.07 * weights, offsets + 0.3 * weights.sum(1)) for _ in "ab")
    timm.pretrained_cfg = {"input_size": (1, 28, 28), "crop_pct": 1, "mean": [0.3], "std": [0.07]}
    processor = {"image_processor_type": "ViTImageProcessor", "do_resize": False}
    keys = json.dumps({**processor, "image_mean": 0.3, "image_std": 0.07})
    stated = faultline.Model(transformers, processor=SimpleNamespace(to_json_string=lambda: keys))
    result = faultline.check(timm, stated, data=garments)
    assert result.accuracies == pytest.approx([accuracy] * 2, abs=0.001)


def test_a_keras_model(garments, linear):
    import keras

    layers = [keras.Input((28, 28, 1)), keras.layers.Flatten(), keras.layers.Dense(10)]
    model = keras.Sequential(layers)
    model.set_weights([linear[0].T, linear[1]])
    assert faultline.check(model, data=garments).accuracies == pytest.approx([linear[2]], abs=0.001)


class Garments(torch.utils.data.Dataset):
    classes = [f"kind, {number}" for number in range(10)]

    def __init__(self, garments, convert):
        self.garments, self.convert = garments, convert

    def __len__(self):
        return 300

    def __getitem__(self, row):
        return self.convert(self.garments[0][row]), torch.tensor(self.garments[1][row])


class HubDataset(list):
    """What is used of a Hugging Face Dataset."""

    features = {
        "img": type("Image", (), {})(),
        "kind": type("ClassLabel", (), {"names": Garments.classes})(),
    }

    def with_format(self, _):
        return self


def picture(image, times=1):
    return Image.fromarray(image[..., 0].repeat(times, 0).repeat(times, 1))


@pytest.mark.parametrize("form", ["arrays", "splits", "tensors", "pictures", "photographs", "hub"])
def test_each_form_of_data(form, garments, original):
    images, labels = garments[0][:300], garments[1][:300]
    data = {
        "arrays": (images, labels),
        "splits": {"train": (images[:50], labels[:50]), "validation": (images, labels)},
        "tensors": Garments(garments, lambda image: torch.tensor(image).permute(2, 0, 1) / 255),
        "pictures": Garments(garments, picture),
        "photographs": {"test": Garments(garments, lambda image: picture(image, 3))},
        "hub": HubDataset(
            {"img": picture(x), "kind": y} for x, y in zip(images, labels, strict=True)
        ),
    }[form]
    result = faultline.check(EXAMPLES / "original.onnx", data=data)
    wanted = (original(images).argmax(1) == labels).mean()
    assert result.accuracies == pytest.approx([wanted], abs=0.03 if form == "photographs" else 1e-6)
    assert result.json["data"]["images"] == 300
    if form not in ("arrays", "splits"):
        assert result.json["data"]["class_names"] == Garments.classes


def test_a_tag_does_not_turn_the_pictures_of_a_dataset(garments, original):
    def tagged(image):
        exif, file = Image.Exif(), io.BytesIO()
        exif[0x0112] = 6
        picture(image).save(file, "PNG", exif=exif)
        return Image.open(file)

    result = faultline.check(EXAMPLES / "original.onnx", data=Garments(garments, tagged))
    wanted = (original(garments[0][:300]).argmax(1) == garments[1][:300]).mean()
    assert result.accuracies == pytest.approx([wanted])


def test_normalised_images_are_refused(garments):
    with pytest.raises(faultline.InputError, match="Normalize"):
        faultline.check(EXAMPLES / "original.onnx", data=Garments(garments, lambda x: x / 128 - 1))


@pytest.mark.parametrize("kind", ["float", "int8"])
def test_tflite_files_give_the_answers_of_litert(kind):
    shared = Path(os.environ.get("FAULTLINE_SHARED", ""))
    file = shared / f"models/photos/mobilenet_v1_128_{kind}.tflite"
    if not file.exists():
        pytest.skip("the shared models are absent")
    from ai_edge_litert.interpreter import Interpreter

    files = sorted((shared / "data/imagenette/val").glob("*/*"))[::150]
    images = np.array([Image.open(one).convert("RGB").resize((128, 128)) for one in files])
    np.save("x.npy", images)
    Path("card.ini").write_text(f"path = {file}\nrange = 1\n")
    words = ["predict", "card.ini", "--data", "x.npy", "--raw", "-o", "p.npy"]
    subprocess.run([sys.executable, "-m", "faultline", *words], check=True)

    interpreter = Interpreter(str(file))
    interpreter.allocate_tensors()
    for image, ours in zip(images, np.load("p.npy"), strict=True):
        fed = (
            (image / 255).astype("f4")
            if kind == "float"
            else (image.astype(int) - 128).astype("i1")
        )
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], fed[None])
        interpreter.invoke()
        own = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0]
        assert ours == pytest.approx(
            own if kind == "float" else (own.astype(int) + 128) / 256, abs=1e-4
        )
