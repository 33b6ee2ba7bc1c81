"""Run clang-tidy on the files that have not passed it as they are now.

usage: tidy.py BUILD CACHE FILE...

A pass is remembered under a hash of the file, its headers, its flags, the configuration and
clang-tidy's version.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-fno-caret-diagnostics"]


def output_of(*words: str | Path) -> str:
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout


@cache
def hash_of(path: str) -> str:
    # CMake's list of precompiled headers is the only input that may name this clone.
    return hashlib.sha256(Path(path).read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def keys_by_file(build: Path) -> dict[Path, str]:
    entries = json.loads((build / "compile_commands.json").read_text())
    for entry in entries:  # The precompiled headers may not be built yet.
        entry["command"] = re.sub(r"-Xclang -include-pch -Xclang \S+", "", entry["command"])
    database = build / "scan.json"
    database.write_text(json.dumps([entry for entry in entries if entry["file"].endswith(".cpp")]))
    scan = output_of(
        "clang-scan-deps-22", f"-compilation-database={database}", "-format=experimental-full"
    )
    commands = {entry["file"]: entry["command"] for entry in entries}
    shared = [*TIDY, output_of(TIDY[0], "--version").split("\n")[0], hash_of(".clang-tidy")]
    keys = {}
    for unit in json.loads(scan)["translation-units"]:
        file, headers = (unit["commands"][0][key] for key in ("input-file", "file-deps"))
        parts = [*shared, commands[file].replace(str(ROOT), ""), *sorted(map(hash_of, headers))]
        keys[Path(file)] = hashlib.sha256("\n".join(parts).encode()).hexdigest()
    return keys


def main() -> int:
    build, passes, *files = (Path(word).resolve() for word in sys.argv[1:])
    passes.mkdir(parents=True, exist_ok=True)
    keys = keys_by_file(build)
    due = [file for file in files if file not in keys or not (passes / keys[file]).exists()]
    print(f"clang-tidy: {len(files) - len(due)} of {len(files)} files passed before.", flush=True)
    if not due:
        return 0

    def precompile(command: str) -> None:
        subprocess.run(command, shell=True, cwd=build, check=True)

    def check(file: Path) -> bool:
        passed = subprocess.run([*TIDY, "-p", build, file]).returncode == 0
        if passed and file in keys:
            (passes / keys[file]).touch()
        return passed

    # Clang cannot read GCC's precompiled headers, so it gets its own.
    commands = output_of("ninja", "-C", build, "-t", "commands").splitlines()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(precompile, [command for command in commands if "-emit-pch" in command]))
        return 0 if all(list(pool.map(check, due))) else 1


if __name__ == "__main__":
    sys.exit(main())
