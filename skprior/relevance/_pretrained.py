"""A Hugging Face encoder, kept as its own files so that a stored model needs nothing else."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from skprior._imports import from_extra
from skprior.preprocessing._ragged import Ragged
from skprior.relevance._meanings import Meanings
from skprior.relevance._terms import unit_rows
from skprior.relevance._texts import WORD, Texts
from skprior.training import borrowed_randomness

# Longer texts are read in windows of at most this many tokens, and none is dropped.
_WINDOW = 256
_BATCH_TOKENS = 2048
# An encoder spells out a word that it does not know, in pieces shorter than this on average.
_LETTERS_PER_PIECE = 3
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Pretrained:
    """The names and the contents of the files that ``save_pretrained`` writes."""

    names: tuple[str, ...]
    contents: tuple[NDArray[np.uint8], ...]

    @classmethod
    def load(cls, source: str | os.PathLike) -> Self:
        """From a name on the hub, or a folder."""
        with _transformers() as transformers, TemporaryDirectory() as folder:
            try:
                tokenizer, _ = parts = _open(transformers, source)
                if len(tokenizer) <= len(tokenizer.all_special_ids):
                    raise ValueError("Its tokenizer has no vocabulary.")
            except (OSError, ValueError) as error:
                raise ValueError(
                    "encoder must be 'lstm', or the name or the folder of a Hugging Face model; "
                    f"{os.fspath(source)!r} could not be loaded. ({error})"
                ) from error
            for part in parts:
                part.save_pretrained(folder)
            paths = sorted(path for path in Path(folder).iterdir() if path.is_file())
            contents = tuple(np.fromfile(path, np.uint8) for path in paths)
            return cls(tuple(path.name for path in paths), contents)

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        with (
            _transformers() as transformers,
            TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        ):
            for name, content in zip(self.names, self.contents, strict=True):
                content.tofile(Path(folder, Path(name).name))
            return _open(transformers, folder)

    def encode(self, texts: Texts, device: torch.device = _CPU) -> Meanings:
        """A text's vector is the mean of its tokens', and so is a word's."""
        tokenizer, model = self._parts
        strings = [text.encode(errors="replace").decode() for text in texts.strings]
        model = model.get_encoder() if hasattr(model, "decoder") else model
        # Some models keep two positions for padding.
        n_positions = getattr(model.config, "max_position_embeddings", math.inf) - 2
        size = int(min(_WINDOW, tokenizer.model_max_length, n_positions))
        windows = tokenizer(
            strings,
            truncation=True,
            max_length=size,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        ids, text_of = windows["input_ids"], windows["overflow_to_sample_mapping"]
        spans = [_word_spans(text) for text in strings]
        n_words, width = len(texts.codes.values), model.config.hidden_size
        of_texts = np.zeros((len(texts), width), np.float32)
        of_words, n_pieces = np.zeros((n_words, width), np.float16), np.zeros(n_words)
        for window, states in _states(model, ids, tokenizer.pad_token_id or 0, device):
            text = text_of[window]
            of_texts[text] += states.sum(axis=0)
            words = _word_of_tokens(np.array(windows["offset_mapping"][window]), spans[text])
            distinct = np.unique(words[words >= 0])
            belongs = (words == distinct[:, None]).astype(np.float32)
            places = texts.codes.starts[text] + distinct
            of_words[places] = unit_rows(belongs @ states)
            is_unknown = np.equal(ids[window], tokenizer.unk_token_id)
            n_pieces[places] += belongs @ np.where(is_unknown, size, 1)
        n_letters = np.diff(np.concatenate(spans)).ravel()
        knows_word = (n_pieces > 0) & (n_pieces <= np.ceil(n_letters / _LETTERS_PER_PIECE))
        return Meanings(unit_rows(of_texts), Ragged(of_words, texts.codes.lengths), knows_word)


def _states(
    model: Any, ids: list[list[int]], padding: int, device: torch.device
) -> Iterator[tuple[int, NDArray]]:
    """Each window's number and its tokens' vectors, from batches of like lengths."""
    waiting = sorted(range(len(ids)), key=lambda window: -len(ids[window]))
    waiting = [window for window in waiting if ids[window]]
    model.to(device)
    start = 0
    while start < len(waiting):
        longest = len(ids[waiting[start]])
        batch = waiting[start : start + _BATCH_TOKENS // longest]
        start += len(batch)
        tokens = torch.tensor([ids[own] + [padding] * (longest - len(ids[own])) for own in batch])
        mask = torch.arange(longest) < torch.tensor([[len(ids[own])] for own in batch])
        with torch.inference_mode():
            output = model(input_ids=tokens.to(device), attention_mask=mask.long().to(device))
        states = output.last_hidden_state.cpu().numpy()
        yield from ((own, states[row, : len(ids[own])]) for row, own in enumerate(batch))
    model.to(_CPU)


def _word_spans(text: str) -> NDArray[np.intp]:
    return np.array([word.span() for word in WORD.finditer(text)] or [(0, 0)])


def _word_of_tokens(tokens: NDArray, words: NDArray) -> NDArray[np.intp]:
    """The word in which each token ends, or -1. Both are given as spans of characters."""
    last = tokens[:, 1] - 1
    word = np.searchsorted(words[:, 0], last, side="right") - 1
    return np.where(last < words[word, 1], word, -1)


def _open(transformers: Any, source: str | os.PathLike) -> tuple[Any, Any]:
    options = {"trust_remote_code": False}
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
    model = transformers.AutoModel.from_pretrained(source, dtype=torch.float32, **options)
    return tokenizer, model.eval()


@contextmanager
def _transformers() -> Iterator[Any]:
    """The library, without its progress bars, and without its draws on torch's generator."""
    with from_extra("text", "A pretrained encoder"):
        import transformers
    bars = transformers.utils.logging
    with borrowed_randomness(torch.Generator(), _CPU, if_needed=True), torch.inference_mode(False):
        had_bars = bars.is_progress_bar_enabled()
        bars.disable_progress_bar()
        try:
            yield transformers
        finally:
            if had_bars:
                bars.enable_progress_bar()
