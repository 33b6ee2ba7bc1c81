"""Searches, their results, and how they end."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import EXAMPLES

import faultline

ORIGINAL, PRUNED = EXAMPLES / "original.onnx", EXAMPLES / "pruned.onnx"
SEARCH = {"data": EXAMPLES / "fashion-mnist", "generator": EXAMPLES / "generator.h5", "limit": 2000}


def dot(images, strength):
    marked = images.copy()
    marked[:, 0, 0] = round(255 * strength)
    marked[:, 0, 1] = np.random.randint(20)
    return marked


@pytest.fixture
def faulty(original):
    """It takes trousers with a bright first pixel for bags."""

    def faulty(images):
        scores = original(images)
        scores[(images[:, 0, 0, 0] > 127) & (scores.argmax(1) == 1), 8] = 100
        return scores

    return faulty


def engines():
    """This process's children."""
    return Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()


def is_running(process):
    """One that has ended has no program, even before it is reaped."""
    return Path(f"/proc/{process}/exe").exists()


def test_an_own_edit_is_searched_named_and_measured_again(garments, original, faulty):
    options = {"data": {"test": garments}, "own_edits": {"dot": dot}}
    result = faultline.gate(original, faulty, edits="dot,haze", queries=6000, **options)
    assert not result.passed and not result
    (weakness,) = result.weaknesses
    assert (weakness.model, weakness.classes, weakness.answer) == (1, [1], 8)
    assert weakness.conditions == [faultline.Condition("dot", "+", 50, 100, "%")]
    assert 'faulty is worse on "1" when changed by dot (50 to 100%)' in weakness.text
    examples = result.findings.images[weakness.examples]
    assert len(examples) > 0 and (faulty(examples).argmax(1) == 8).all()

    assert faultline.open_run(result.path).weaknesses == result.weaknesses
    assert (
        faultline.replay(result, ORIGINAL, **options).table()[0]["accuracy"]
        == weakness.other_accuracy
    )
    with pytest.raises(faultline.InputError, match='edit "dot"'):
        faultline.replay(result, ORIGINAL, data=options["data"])


def test_a_failed_assertion_names_the_weakness_and_the_report(garments, original, faulty):
    with pytest.raises(AssertionError, match="changed by dot") as failure:
        faultline.assert_passes(
            original, faulty, data=garments, own_edits={"dot": dot}, edits="dot", queries=4000
        )
    assert Path(str(failure.value).rpartition("Report: ")[2]).is_file()


def test_findings_are_arrays_a_table_and_a_dataset(original, capsys):
    result = faultline.diff(original, PRUNED, queries=2000, edit_queries=0, **SEARCH)
    findings = result.findings
    assert len(findings) == result.json["findings"] > 10
    assert findings.images.dtype == np.uint8 and findings.images.shape[1:] == (28, 28, 1)
    assert (original(findings.images).argmax(1) == findings.predictions[:, 0]).all()
    assert {len(column) for column in findings.table().values()} == {len(findings)}
    images, labels = next(iter(torch.utils.data.DataLoader(findings.to_torch(), 4)))
    assert images[:, 0].numpy() == pytest.approx(findings.images[:4, :, :, 0] / 255)
    assert labels.tolist() == findings.labels[:4].tolist()
    assert "&lt;h1&gt;" in result._repr_html_()
    assert "search: 100%" in capsys.readouterr().err
    assert faultline.score(result, real=SEARCH["data"], limit=300).table()


def test_errors_come_back_and_leave_no_process(garments, original):
    with pytest.raises(faultline.InputError, match="absent.onnx"):
        faultline.check("absent.onnx", data=garments)
    with pytest.raises(faultline.InputError, match="no-such-option"):
        faultline.check(ORIGINAL, data=garments, no_such_option=1)
    with pytest.raises(faultline.InputError, match="a row of scores for each image"):
        faultline.check(lambda images: np.zeros(7), data=garments)

    def broken(images):
        return {}["weights"]

    with pytest.raises(KeyError) as failure:
        faultline.check(broken, data=garments)
    assert failure.traceback[-1].name == "broken"
    assert engines() == []


def test_resume_returns_no_result_of_a_function_that_has_changed(original):
    def model(images):
        return original(images) + bias

    bias = np.zeros(10)
    options = dict(SEARCH, queries=1000, edit_queries=0, output="run", resume=True)
    first = faultline.diff(model, PRUNED, **options)
    assert len(faultline.diff(model, PRUNED, **options).findings) == len(first.findings) > 0
    bias[6] = 3
    with pytest.raises(faultline.InputError, match="program has changed"):
        faultline.diff(model, PRUNED, **options)


def test_a_clipped_tflite_input_is_named_first():
    shared = Path(os.environ.get("FAULTLINE_SHARED", ""))
    files = [shared / f"models/photos/mobilenet_v1_128_{kind}.tflite" for kind in ("float", "int8")]
    if not files[0].exists():
        pytest.skip("the shared models are absent")
    result = faultline.gate(*files, data=shared / "data/imagenette", limit=100, queries=20)
    assert result.verdict == "fail"
    assert "). The input of mobilenet_v1_128_int8.tflite holds only 0 to 1" in str(result)
    assert result.undecided[0].needs


def test_ctrl_c_keeps_the_run(original):
    def interrupting(images):
        summary = Path("run/summary.json")
        if summary.exists() and not sent and json.loads(summary.read_text())["findings"]:
            sent.append(signal.raise_signal(signal.SIGINT))
        return original(images)

    sent = []
    with pytest.raises(KeyboardInterrupt):
        faultline.diff(
            interrupting,
            PRUNED,
            queries=200_000,
            edit_queries=0,
            checkpoint="0.2s",
            output="run",
            **SEARCH,
        )
    kept = faultline.open_run("run")
    assert kept.json["interrupted"] and len(kept.findings) > 0 and kept.report.is_file()
    assert engines() == []


def test_the_engine_ends_when_python_is_killed():
    search = {key: str(value) for key, value in SEARCH.items()}
    search.update(queries=10**8, edit_queries=0, checkpoint="0.2s", output="run")
    script = f"import faultline; faultline.diff({str(ORIGINAL)!r}, {str(PRUNED)!r}, **{search})"
    with subprocess.Popen([sys.executable, "-c", script]) as python:
        try:
            while not Path("run/summary.json").exists():
                assert python.poll() is None
                time.sleep(0.1)
            (engine,) = Path(f"/proc/{python.pid}/task/{python.pid}/children").read_text().split()
            assert is_running(engine)
        finally:
            python.kill()
    deadline = time.monotonic() + 120
    while is_running(engine):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert faultline.open_run("run").json["interrupted"]


def test_the_example():
    subprocess.run(
        [sys.executable, "-m", "pytest", "-qp", "no:cacheprovider", EXAMPLES], check=True
    )
