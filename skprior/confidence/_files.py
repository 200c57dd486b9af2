"""What the readers share."""

import gzip
import math
import os
import zlib
from pathlib import Path

FilePath = str | os.PathLike
MOST_CHARACTERS = 2**27


def read_text(path: FilePath) -> str:
    """UTF-8, which is gzipped if the name ends in .gz."""
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    chunks, size = [], 0
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            while size <= MOST_CHARACTERS and (chunk := file.read(2**12)):
                chunks.append(chunk)
                size += len(chunk)
    except (EOFError, UnicodeDecodeError, gzip.BadGzipFile, zlib.error) as error:
        problem = f"From about here it is cut short, damaged or not UTF-8 text ({error})."
    else:
        if size <= MOST_CHARACTERS:
            return "".join(chunks)
        problem = f"A file may have at most {MOST_CHARACTERS:,} characters. Split it."
    raise fault(path, 1 + sum(chunk.count("\n") for chunk in chunks), problem)


def fault(path: FilePath, line: int, problem: object) -> ValueError:
    return ValueError(f"{os.fspath(path)}, line {line}: {problem}")


def number(name: str, text: str) -> float:
    """A finite one."""
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{name} must be a number; got {text!r}.")
