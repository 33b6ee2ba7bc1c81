"""A call leaves neither the user's images nor the names of their folders behind."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from conftest import EXAMPLES

import faultline
from faultline._scratch import scratch_folder

WAITING_CALL = """
import time, numpy as np, faultline

def model(images):
    print("called", flush=True)
    time.sleep(600)

images = np.random.default_rng(0).integers(0, 256, (40, 8, 8), np.uint8)
faultline.check(model, data=(images, np.arange(40) % 2), quiet=True)
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def waiting_call(temporary):
    with subprocess.Popen([sys.executable, "-c", WAITING_CALL], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"called\n"
            assert list(temporary.rglob("data.npz"))
            yield child
        finally:
            child.kill()


def test_sigterm_removes_the_images_and_still_ends_the_process(temporary, waiting_call):
    waiting_call.terminate()
    assert waiting_call.wait(60) == -signal.SIGTERM
    assert not list(temporary.glob("faultline-*"))


def test_a_later_call_removes_only_what_a_dead_process_left(temporary, waiting_call, garments):
    def left_after_a_call():
        data = garments[0][:100], garments[1][:100]
        faultline.check(EXAMPLES / "original.onnx", data=data, quiet=True)
        return set(temporary.glob("faultline-*"))

    (live,) = temporary.glob("faultline-*")
    (users_own := temporary / "faultline-runs").mkdir()
    assert left_after_a_call() == {live, users_own}
    waiting_call.kill()
    waiting_call.wait()
    assert left_after_a_call() == {users_own}
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_terminated_worker_leaves_the_folder_of_its_parent(temporary):
    with scratch_folder() as folder:
        if (worker := os.fork()) == 0:
            try:
                signal.raise_signal(signal.SIGTERM)
            finally:
                os._exit(1)
        assert os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]) == -signal.SIGTERM
        assert folder.exists()


@pytest.mark.parametrize("start", ["../../../home", "~"])
def test_a_card_names_files_by_relative_paths(start, tmp_path, monkeypatch, garments, original):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home if start == "~" else tmp_path))
    shutil.copy(EXAMPLES / "original.onnx", home / "net.onnx")
    np.save(home / "mean.npy", np.zeros((28, 28), "f4"))
    model = faultline.Model(home / "net.onnx", card={"pixel_mean": "home/mean.npy"})
    images, labels = garments[0][:200], garments[1][:200]
    Path("out").mkdir()
    result = faultline.check(model, data=(images, labels), output="out/net.ini", quiet=True)
    assert result.accuracies == pytest.approx([(original(images).argmax(1) == labels).mean()])
    (card,) = Path("out/net.models").glob("*/net.ini")
    assert card.read_text() == f"pixel_mean = {start}/mean.npy\npath = {start}/net.onnx\n"
