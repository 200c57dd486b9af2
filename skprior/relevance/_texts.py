"""Texts as words, and as bags of terms. A term is known by a number that depends on it alone."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from skprior._types import Positions
from skprior.preprocessing._distinct import numbered
from skprior.preprocessing._keys import Keys, is_among, keys_of, paired
from skprior.preprocessing._ragged import Ragged

# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words, so each character is one.
_UNSPACED = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u3400-\u9fff\uf900-\ufaff"
# Accents and vowel signs, which re does not count as letters.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])+"
WORD = re.compile(rf"[{_UNSPACED}]|{_LETTERS}(?:(?:['\u2019]|(?<=\d)[.,](?=\d)){_LETTERS})*")

# The columns of `Texts.matches`.
SAME_STEM, SAME_WORD, SAME_PHRASE = range(3)

_STEM_LETTERS = 4
_GRAM_LETTERS = 4


def plain(text: str) -> str:
    """Without its case, its spacing, or the choice between two ways to write a character."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'").split())


def prompt_form(text: str) -> str:
    """What makes two prompts the same. The full stop or question mark at the end does not."""
    return plain(text).rstrip(" .?\u3002")


@dataclass(frozen=True)
class Bag:
    """``counts[text, term]``, for terms with these sorted ``keys``."""

    keys: Keys
    counts: csr_array

    @classmethod
    def of(cls, terms: Keys, owners: Positions) -> "Bag":
        keys, columns = np.unique(terms, return_inverse=True)
        return cls(keys, csr_array((np.ones(len(terms), np.float32), (owners, columns))))


class Texts:
    """Distinct texts, each read once. One that has no words is given the empty word.

    Attributes
    ----------
    strings : list of str
    spellings : list of str
        The distinct words, as `plain` leaves them.
    codes : Ragged
        Each text's words, as positions in ``spellings``.
    """

    def __init__(self, strings: Sequence[str]) -> None:
        self.strings = list(strings)
        words = [WORD.findall(text) or [""] for text in strings]
        distinct, codes = numbered(list(chain.from_iterable(words)))
        self.spellings = list(map(plain, distinct))
        self.codes = Ragged(codes, np.fromiter(map(len, words), np.intp))

    def __len__(self) -> int:
        return len(self.strings)

    def keys(self, prompts: Positions) -> Keys:
        """Of some whole prompts."""
        return keys_of(prompt_form(self.strings[prompt]) for prompt in prompts)

    @cached_property
    def words(self) -> Keys:
        """Of every word of every text, laid out as ``codes``."""
        return keys_of(self.spellings)[self.codes.values]

    @cached_property
    def stems(self) -> Keys:
        """A word's first letters stand for its other forms, in most languages."""
        return keys_of(word[:_STEM_LETTERS] for word in self.spellings)[self.codes.values]

    @cached_property
    def phrases(self) -> Keys:
        """Each word with the one before it."""
        before = np.roll(self.words, 1)
        before[self.codes.starts] = 1
        return paired(before, self.words)

    @cached_property
    def word_bag(self) -> Bag:
        return Bag.of(self.words, self.codes.owners)

    @cached_property
    def stem_bag(self) -> Bag:
        return Bag.of(self.stems, self.codes.owners)

    @cached_property
    def phrase_bag(self) -> Bag:
        """With the single words too."""
        return Bag.of(np.append(self.words, self.phrases), np.tile(self.codes.owners, 2))

    @cached_property
    def gram_bag(self) -> Bag:
        """Runs of a few letters, which survive misspelling and compounding."""
        grams = [_grams(f" {word} ") for word in self.spellings]
        owners = np.repeat(np.arange(len(grams)), list(map(len, grams)))
        of_words = Bag.of(np.fromiter(chain.from_iterable(grams), np.uint64), owners)
        words = Bag.of(self.codes.values.astype(np.uint64), self.codes.owners)
        return Bag(of_words.keys, (words.counts @ of_words.counts).sorted_indices())

    def matches(self, own: Positions, other: Positions) -> Ragged:
        """Whether a row's ``other`` text has each word of its ``own``, in three senses."""
        codes, others = self.codes, np.unique(other)
        here, there = codes.places(own), codes.places(others)
        wanted, owners = (
            np.repeat(other, codes.lengths[own]),
            np.repeat(others, codes.lengths[others]),
        )
        columns = []
        for terms in (self.stems, self.words, self.phrases):
            present = np.sort(paired(terms[there], owners))
            columns.append(is_among(paired(terms[here], wanted), present))
        return Ragged(np.column_stack(columns).astype(np.float32), codes.lengths[own])


def _grams(word: str) -> list[int]:
    starts = range(max(1, len(word) - _GRAM_LETTERS + 1))
    return [crc32(word[start : start + _GRAM_LETTERS].encode(errors="replace")) for start in starts]
