"""Run make_KIND.py into FOLDER/KIND, unless this script's output is in $FAULTLINE_CACHE already.

usage: cached.py KIND FOLDER
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distributions
from pathlib import Path

kind, folder = sys.argv[1], Path(sys.argv[2])
script = Path(__file__).with_name(f"make_{kind}.py")
versions = sorted(f"{package.name} {package.version}" for package in distributions())
key = hashlib.sha256(script.read_bytes() + str(versions).encode()).hexdigest()[:16]
kept = Path(os.environ.get("FAULTLINE_CACHE", folder)) / "made" / f"{kind}-{key}"
if not kept.exists():
    kept.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kept.parent) as scratch:
        subprocess.run([sys.executable, script, Path(scratch) / kind], check=True)
        (Path(scratch) / kind).rename(kept)
shutil.rmtree(folder / kind, ignore_errors=True)
shutil.copytree(kept, folder / kind, symlinks=True)
