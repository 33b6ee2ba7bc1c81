"""The `faultline` command: the engine's own, which here takes .tflite files too."""

import os
import re
import sys
from pathlib import Path

from faultline import _engine, _tflite


def tflite_files(word: str) -> list[Path]:
    """Those that a word of the command line names: itself, or through a card or a run."""
    path = Path(word.partition("=")[2] if word.startswith("--") else word)
    if path.suffix.lower() == ".tflite":
        return [path]
    cards = sorted(path.glob("model-*.ini")) if os.path.isdir(path) else [path]
    return [
        card.parent / os.path.expanduser(name)
        for card in cards
        if card.suffix == ".ini" and os.path.isfile(card)
        for name in re.findall(
            r"(?im)^\s*path\s*=\s*(.*\.tflite)\b", card.read_text("utf-8", "replace")
        )
    ]


def main() -> int:
    words = sys.argv[1:]
    files = {
        file.resolve(): file for word in words for file in tflite_files(word) if file.is_file()
    }
    try:
        if not files:
            os.execv(_engine.program(), ["faultline", *words])
        status, output = _engine.run(words, [_tflite.subject(file) for file in files.values()])
    except _engine.EngineError as error:
        print(f"faultline: {error}", file=sys.stderr)
        return _engine.BAD_INPUT
    except KeyboardInterrupt:
        return _engine.INTERRUPTED
    print(output, end="")
    return status


if __name__ == "__main__":
    sys.exit(main())
