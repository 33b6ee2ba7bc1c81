"""One function for each command.

Any option of the command is a keyword: `--min-drop 0.1` is `min_drop=0.1`, a switch is `True`,
and an option that repeats takes a list. `quiet=True` shows no progress.
"""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from faultline import _engine
from faultline._data import Data, DataLike
from faultline._edits import Edit, seeded
from faultline._models import ModelLike, Models
from faultline._results import (
    Check,
    Explanation,
    Gate,
    Repair,
    Replay,
    Run,
    Score,
    Selection,
    Training,
)
from faultline._scratch import scratch_folder

PathLike: TypeAlias = str | os.PathLike[str]
Edits: TypeAlias = Mapping[str, Edit] | None

MODEL_OPTIONS = ("target", "model", "referee")
DATA_OPTIONS = ("data", "real", "suite", "add", "field")
REPEATED_OPTIONS = ("target", "model", "suite", "add", "train", "set", "with", "without", "kind")


def text_of(value: object) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def new_folder(output: PathLike | None, stem: str) -> Path:
    """The `output`, or else the first free name under faultline-runs/."""
    if output is not None:
        return Path(output)
    names = (Path("faultline-runs", f"{stem}-{number}") for number in itertools.count(1))
    while True:
        try:
            (folder := next(names)).mkdir(parents=True)
            return folder
        except FileExistsError:
            continue


class Call:
    """The words of one command. Images in memory are written into the private folder `scratch`."""

    def __init__(self, scratch: Path, keep: Path | None) -> None:
        self.folders = (scratch / str(number) for number in itertools.count())
        self.models = Models(keep or scratch / "models", None)
        self.words: list[str] = []

    def path_of(self, data: DataLike, is_main: bool = False) -> str:
        written = Data(data, next(self.folders))
        if is_main:
            self.models.image_shape = written.shape
            if written.class_names and not any(w.startswith("--class-names=") for w in self.words):
                self.words.append(f"--class-names={written.class_names}")
        return os.path.join(".", written.path)

    def add_option(self, key: str, value: Any) -> None:
        name = key.rstrip("_").replace("_", "-")
        values = value if name in REPEATED_OPTIONS and isinstance(value, list) else [value]
        if name in MODEL_OPTIONS:
            values = self.models.words(values)
        elif name in DATA_OPTIONS:
            values = [self.path_of(one, name in ("data", "real")) for one in values]
        elif name == "set":
            values = [f"{title}={self.path_of(data)}" for title, data in value.items()]
        self.words += [f"--{name}={text_of(one)}" for one in values]


def call(
    command: str,
    options: dict[str, Any],
    models: Sequence[ModelLike] = (),
    sets: Sequence[DataLike] = (),
    keep: Path | None = None,
    own_edits: Edits = None,
) -> dict[str, Any]:
    """`keep` is where models in memory are saved for good."""
    quiet = options.pop("quiet", False)
    with scratch_folder() as scratch:
        line = Call(scratch, keep)
        # A user's class names come before the data's own, and the data before any model.
        for key in sorted(options, key=lambda key: (key != "class_names", key not in DATA_OPTIONS)):
            if options[key] is not None:
                line.add_option(key, options[key])
        operands = [*map(line.path_of, sets), *line.models.words(models)]
        edits = {name: seeded(name, edit) for name, edit in (own_edits or {}).items()}
        return _engine.ask([command, *operands, *line.words], line.models.subjects, edits, quiet)


def search(
    command: str,
    models: Sequence[ModelLike],
    output: PathLike | None,
    own_edits: Edits,
    options: dict[str, Any],
) -> tuple[dict[str, Any], Path]:
    folder = new_folder(output, command)
    options["output"] = folder
    return call(command, options, models, keep=folder / "models", own_edits=own_edits), folder


def diff(
    *models: ModelLike,
    data: DataLike | None = None,
    time: str | float | None = None,
    output: PathLike | None = None,
    own_edits: Edits = None,
    **options: Any,
) -> Run:
    """Says where each model is worse than the first, and finds images on which they disagree."""
    return Run(*search("diff", models, output, own_edits, dict(options, data=data, time=time)))


def fuzz(
    model: ModelLike,
    *,
    data: DataLike,
    time: str | float | None = None,
    output: PathLike | None = None,
    own_edits: Edits = None,
    **options: Any,
) -> Run:
    """Says where one model is weak, and finds images that it gets wrong."""
    return Run(*search("fuzz", [model], output, own_edits, dict(options, data=data, time=time)))


def gate(
    reference: ModelLike,
    candidate: ModelLike,
    *,
    data: DataLike | None = None,
    output: PathLike | None = None,
    own_edits: Edits = None,
    **options: Any,
) -> Gate:
    """Decides whether the candidate may replace the reference."""
    return Gate(
        *search("gate", [reference, candidate], output, own_edits, dict(options, data=data))
    )


def assert_passes(
    reference: ModelLike, candidate: ModelLike, *, data: DataLike, **options: Any
) -> Gate:
    """`gate` for a test. A failure gives the weaknesses and the report's path."""
    __tracebackhide__ = True
    result = gate(reference, candidate, data=data, **{"quiet": True, **options})
    if not result.passed:
        raise AssertionError(str(result))
    return result


def check(*models: ModelLike, data: DataLike, **options: Any) -> Check:
    """Works out each model's preprocessing, and measures it."""
    keep = Path(options["output"]).with_suffix(".models") if options.get("output") else None
    return Check(call("check", dict(options, data=data), models, keep=keep))


def replay(run: PathLike, *later: ModelLike, own_edits: Edits = None, **options: Any) -> Replay:
    """Runs a run's findings again, or measures its weaknesses on `later` models."""
    return Replay(call("replay", options, later, [run], own_edits=own_edits))


def train(*, data: DataLike, output: PathLike, **options: Any) -> Training:
    """Trains a generator and its referee, or the camera of a `field`, to give as `generator`."""
    return Training(call("train", dict(options, data=data, output=output)))


def retrain(
    model: ModelLike,
    *,
    data: DataLike,
    add: DataLike | None = None,
    output: PathLike,
    own_edits: Edits = None,
    **options: Any,
) -> Repair:
    """Repairs a model with a run, a list of runs and sets, or a `field`, and writes it as ONNX."""
    options.update(data=data, add=add, output=output)
    keep = Path(output).with_suffix(".models")
    return Repair(call("retrain", options, [model], keep=keep, own_edits=own_edits))


def explain(
    reference: ModelLike,
    candidate: ModelLike,
    *,
    data: DataLike,
    output: PathLike | None = None,
    **options: Any,
) -> Explanation:
    """Says why a converted model differs from its reference. With `mend`, it writes a cure."""
    folder = new_folder(output, "explain")
    options.update(data=data, output=folder)
    return Explanation(call("explain", options, [reference, candidate], keep=folder / "models"))


def select(
    *models: ModelLike, data: DataLike, output: PathLike | None = None, **options: Any
) -> Selection:
    """Ranks the models."""
    path = new_folder(output, "select")
    keep = path.with_suffix(".models") if path.suffix == ".h5" else path / "models"
    return Selection(call("select", dict(options, data=data, output=path), models, keep=keep))


def score(images: DataLike, *, real: DataLike, **options: Any) -> Score:
    """Scores the realism and the variety of a generator file, a run or any images."""
    return Score(call("score", dict(options, real=real), sets=[images]))
