"""The lines of an SLF file, as named fields."""

import re
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from skprior._types import Floats
from skprior.confidence._files import FilePath, fault, number, read_text

MOST_ARCS = 2_000_000
# The last choice catches whatever is not a field.
_FIELD = re.compile(r"""(\w+)=("(?:\\.|[^"\\])*"|'[^'=]+'(?!\S)|(?:[^\s\\]+|\\.)+)|(\S+)""")
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_SHORT_NAMES = {
    "NODES": "N",
    "LINKS": "L",
    "START": "S",
    "END": "E",
    "WORD": "W",
    "time": "t",
    "acoustic": "a",
    "language": "l",
    "div": "d",
    "ngram": "n",
    "posterior": "p",
    "w": "W",
}


@dataclass
class Records:
    """Lines of one kind, and their numbers in the file."""

    path: FilePath
    fields: list[dict[str, str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    def numbers(self, name: str) -> Floats:
        """NaN where a line has no such field."""
        values = np.full(len(self.fields), np.nan)
        for row, own in enumerate(self.fields):
            if name in own:
                try:
                    values[row] = number(f"{name}=", own[name])
                except ValueError as error:
                    raise self.fault(row, error) from None
        return values

    def fault(self, row: int, problem: object) -> ValueError:
        return fault(self.path, self.lines[row], problem)


@dataclass
class SLFText:
    """``comments`` are those before the first node or arc."""

    comments: str
    header: Records
    nodes: Records
    arcs: Records

    @classmethod
    def read(cls, path: FilePath) -> Self:
        slf, last = cls("", Records(path), Records(path), Records(path)), 1
        for line, text in enumerate(map(str.strip, read_text(path).split("\n")), start=1):
            if text.startswith("#"):
                slf.comments += "" if slf.nodes.lines else text
            elif text:
                slf._add(text, last := line)
        for name, records, kind in [("N", slf.nodes, "nodes"), ("L", slf.arcs, "arcs")]:
            if np.isnan(expected := slf.setting(name, np.nan)):
                raise fault(
                    path, last, f"It is not a whole SLF file: no {name}= counts the {kind}."
                )
            if expected != len(records.lines):
                problem = "is cut short" if expected > len(records.lines) else "has too many lines"
                counts = (
                    f"{name}={expected:.0f} {kind} are announced and {len(records.lines)} given"
                )
                raise fault(path, last, f"It {problem}: {counts}.")
        return slf

    def setting(self, name: str, default: float) -> float:
        """A number in the header."""
        given = self.header.numbers(name)
        return float(next(iter(given[~np.isnan(given)]), default))

    def _add(self, text: str, line: int) -> None:
        fields = {}
        for name, value, stray in _FIELD.findall(text):
            if stray:
                raise fault(
                    self.header.path, line, f"A field must be name=value; got {stray[:40]!r}."
                )
            fields[_SHORT_NAMES.get(name, name)] = value
        records = self.arcs if "J" in fields else self.nodes if "I" in fields else self.header
        records.fields.append(fields)
        records.lines.append(line)
        if records is not self.header:
            return
        if "SUBLAT" in fields or self.arcs.lines:
            raise records.fault(-1, "A file must hold one lattice, with its header first.")
        counts = Records(records.path, [fields], [line])
        if counts.numbers("N") > MOST_ARCS or counts.numbers("L") > MOST_ARCS:
            raise records.fault(-1, f"A lattice may have at most {MOST_ARCS:,} arcs. Prune it.")


def unquoted(value: str) -> str:
    """HTK may quote a word, and writes each byte beyond ASCII as three octal digits."""

    def unescape(match: re.Match[bytes]) -> bytes:
        return bytes([int(match[1], 8)]) if len(match[1]) == 3 else match[1]

    value = value[1:-1] if len(value) > 1 and value[0] == value[-1] in "\"'" else value
    return _ESCAPE.sub(unescape, value.encode()).decode()
