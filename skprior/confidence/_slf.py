"""HTK's Standard Lattice Format, as HTK, PocketSphinx, Sphinx-4 and others write it."""

import math
import re
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from skprior._checks import check_choice
from skprior._types import Floats, Positions
from skprior.confidence._files import FilePath, number
from skprior.confidence._graph import ShapeError
from skprior.confidence._lattice import LEAST_POSTERIOR, MOST_CONFIDENCE, Lattice
from skprior.confidence._slf_text import Records, SLFText, unquoted
from skprior.confidence._words import as_word

# PocketSphinx's default, with which it works out the posteriors that it writes.
_SPHINX_ACOUSTIC_SCALE = 1 / 20
_SPHINX_BASE = 1.0001
# Sphinx-4 merges nodes, which can leave one this many seconds before its predecessor.
_SLIP = 0.1
# With their scales' names and defaults: the pronunciation's, and SRILM's extra ones.
_OTHER_SCORES = {"r": ("prscale", 1)} | {f"x{n}": (f"x{n}scale", 0) for n in range(1, 10)}


def read_slf(path: FilePath, *, node_times: Literal["auto", "start", "end"] = "auto") -> Lattice:
    """Read a lattice whose words are on its nodes or on its arcs.

    Sentence marks, silence and noise become arcs with no word. Scores become natural logs, and
    the header's scales and word penalty are applied. If there are posteriors ``p=`` and no language
    model scores, those are worked out so that the lattice has these posteriors.

    Parameters
    ----------
    path : str or path
        UTF-8 text of up to 2 million arcs, gzipped if the name ends in .gz.
    node_times : {"auto", "start", "end"}, default="auto"
        Whether a node's time is when its word starts or ends. "auto" is "start" for Sphinx's
        files, known by their banner, their numbering or ``base=1.0001``, and otherwise "end".

    Returns
    -------
    Lattice
        With the file's arcs in their order.
    """
    check_choice("node_times", node_times, ["auto", "start", "end"])
    slf = SLFText.read(path)
    nodes, arcs = slf.nodes, slf.arcs
    source, target = _links(slf)
    if node_times == "auto":
        node_times = "start" if _is_sphinxs(slf) else "end"

    holder, other = (source, target) if node_times == "start" else (target, source)
    node_words, times = _each(nodes, "W", _word, ""), nodes.numbers("t") * slf.setting("tscale", 1)
    on_arcs = np.array(["W" in own for own in arcs.fields], bool)
    columns: dict[str, Any] = {
        "source": source,
        "target": target,
        "words": np.where(on_arcs, _each(arcs, "W", _word, ""), node_words[holder]),
        "start": times[source],
        "end": np.maximum(times[target], np.minimum(times[source], times[target] + _SLIP)),
        "units": _each(arcs, "d", _units, ()),
    }
    is_null = np.array([own.get("W", "!NULL") == "!NULL" for own in (*nodes.fields, *arcs.fields)])
    is_null = is_null[np.where(on_arcs, len(times) + np.arange(len(source)), holder)]
    scale, columns["acoustic"], columns["language"] = _scores(slf, source, is_null)

    # No arc carries the word of the node at one end, so it gets one of its own.
    for node in np.setdiff1d(other, holder)[:1]:
        if node_words[node]:
            ends = (node, len(times)) if node_times == "start" else (len(times), node)
            values = *ends, node_words[node], times[node], times[node], (), 0, 0
            for name, value in zip(list(columns), values, strict=True):
                columns[name] = [*columns[name], value]
    try:
        lattice = Lattice(**columns, acoustic_scale=scale)
    except ShapeError as error:
        records, row = (nodes, error.node) if error.arc is None else (arcs, error.arc)
        problem = re.sub(r"arc \d+", "this arc", re.sub(r"Node \d+", "This node", str(error)))
        raise records.fault(row or 0, problem) from None
    if not lattice.is_linear:
        return lattice
    # With no rivals to work it out from, the file's own figure is the only confidence.
    given = np.append(arcs.numbers("p"), np.nan)[: len(lattice.words)]
    return replace(lattice, confidence=np.where(given >= 0, given.clip(max=1), np.nan))


def _links(slf: SLFText) -> tuple[Positions, Positions]:
    """Each arc's nodes, as positions among the file's."""
    nodes, arcs, places = slf.nodes, slf.arcs, {}
    for row, name in enumerate(nodes.numbers("I").tolist()):
        if name in places:
            raise nodes.fault(row, f"Node I={name:.0f} is defined twice.")
        places[name] = row
    ends = []
    for end in "SE":
        ends.append(np.array([places.get(own, -1) for own in arcs.numbers(end).tolist()], np.intp))
        if (ends[-1] < 0).any():
            raise arcs.fault(int(ends[-1].argmin()), f"This arc dangles: {end}= names no node.")
    for own, name, verb in [(ends[0], "end", "leaves"), (ends[1], "start", "enters")]:
        loose = np.setdiff1d(np.arange(len(places)), own)
        if (meant := places.get(slf.setting(name, np.nan))) is not None:
            loose = loose[loose != meant]
        elif len(loose):  # with no word from the header, only a node with no arcs is sure to dangle
            loose = np.setdiff1d(loose, ends) if len(places) > 1 else loose[:0]
        if len(loose):
            raise nodes.fault(loose[0], f"This node dangles: no arc {verb} it.")
    return ends[0], ends[1]


def _scores(slf: SLFText, source: Positions, is_null: NDArray) -> tuple[float, Floats, Floats]:
    """The acoustic scale and the two scores, all over the language model's scale."""
    arcs, base = slf.arcs, slf.setting("base", math.e)
    for name in ("base", "lmscale", "acscale"):
        values = slf.header.numbers(name)
        if (is_bad := (values < 0) | ((values == 1) & (name == "base"))).any():
            raise slf.header.fault(
                int(is_bad.argmax()), f"{name}= cannot be {values[is_bad][0]:g}."
            )
    given = {name: arcs.numbers(name) for name in "alp"}
    for name, is_absent in ((name, np.isnan(own)) for name, own in given.items()):
        if len(is_absent) > 2 and is_absent[-1] and not is_absent[:-1].any() and not is_null[-1]:
            raise arcs.fault(-1, f"It is cut short: this arc alone has no {name}=.")

    def logs(values: Any) -> Floats:
        own = values * math.log(base) if base else np.log(np.maximum(values, 1e-300))
        return np.nan_to_num(own)

    acoustic, named = logs(given["a"]), {name for own in arcs.fields for name in own}
    language = logs(given["l"] if "l" in named else arcs.numbers("n"))
    # HTK's p= can be a log of something else.
    if "p" in named and not language.any() and not (given["p"] < 0).any():
        steps = _steps(arcs, source, given["p"])
        return _SPHINX_ACOUSTIC_SCALE, acoustic, steps - _SPHINX_ACOUSTIC_SCALE * acoustic

    lm_scale = slf.setting("lmscale", 1)
    language = (
        lm_scale * language + slf.setting("wdpenalty", 0) * math.log(base or math.e) * ~is_null
    )
    for name in named & _OTHER_SCORES.keys():
        language += slf.setting(*_OTHER_SCORES[name]) * logs(arcs.numbers(name))
    return slf.setting("acscale", 1) / (lm_scale or 1), acoustic, language / (lm_scale or 1)


def _steps(arcs: Records, source: Positions, posteriors: Floats) -> Floats:
    """The log chance of taking each arc from its node. One that has no rival needs no posterior."""
    posteriors = np.where(np.bincount(source)[source] == 1, np.nan_to_num(posteriors), posteriors)
    if not (is_usable := posteriors <= MOST_CONFIDENCE).all():
        raise arcs.fault(int(is_usable.argmin()), "p= must be a probability, as on the other arcs.")
    posteriors = posteriors.clip(LEAST_POSTERIOR)
    return np.log(posteriors / np.bincount(source, posteriors)[source])


def _is_sphinxs(slf: SLFText) -> bool:
    """PocketSphinx's lattices run from a node for ``!SENT_START`` that is numbered last."""
    words = {own.get("W") for own in slf.nodes.fields}
    runs_backward = "!SENT_START" in words and slf.setting("start", 0) > slf.setting("end", np.inf)
    is_signed = "generated by pocketsphinx" in " ".join(slf.comments.lower().split())
    return runs_backward or is_signed or slf.setting("base", 0) == _SPHINX_BASE


def _each(records: Records, name: str, parse: Any, default: Any) -> NDArray[np.object_]:
    values = np.empty(len(records.fields), object)
    for row, own in enumerate(records.fields):
        try:
            values[row] = parse(own[name]) if name in own else default
        except ValueError as error:
            raise records.fault(row, f"{name}= cannot be read: {error}") from None
    return values


@lru_cache(2**14)
def _word(value: str) -> str:
    return as_word(unquoted(value))


def _units(value: str) -> tuple[tuple[str, float], ...]:
    """From ``:label,seconds,score:...:``, without silences, or the neighbours in ``a-b+c``."""
    parts = (own.split(",") for own in unquoted(value).strip(":").split(":"))
    units = ((own[0].split("-")[-1].split("+")[0], own[1]) for own in parts if len(own) > 1)
    return tuple(
        (label, number("A duration", time)) for label, time in units if label not in ("sil", "sp")
    )
