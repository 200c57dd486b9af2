"""What each recognised token is: a word, a hesitation, a broken word, or not speech."""

import re
from functools import lru_cache
from typing import Literal

import numpy as np

from skprior.confidence._words import as_word, parts

Kind = Literal["word", "hesitation", "partial", "noise"]

_HESITATION = re.compile(r"%[a-z]\w*%?|hes|u+[hm]+|erm*|eh+|ah+|hm+|mm+")
_PARTIAL = re.compile(r"[^\W\d].*-(\([\w']*)?|.+%partial%")
_AROUND = "<>[](){}+.,!?;:\u2026\"' "
# An English syllable has one run of vowels, except that a final "e", "es" or "ed" is often silent.
_VOWELS = re.compile(r"ing$|(?:(?!ing$)[aeiouyà-æè-ïò-öø-ü])+|\d")
_SILENT_ENDING = re.compile(r"(?<![^aeiouyl]l)(?<=[^aeiouy])(e|(?<![td])ed|(?<![szxcgh])es)$")


@lru_cache(2**16)
def kind_of(token: str) -> Kind:
    """A bracketed token is a remark on the sound, unless it is one of the other kinds."""
    word = as_word(token).casefold()
    bare = word.strip(_AROUND)
    if _HESITATION.fullmatch(bare):
        return "hesitation"
    if _PARTIAL.fullmatch(bare):
        return "partial"
    is_remark = word.startswith(("<", "[", "{", "++")) and bare not in ("unk", "oov")
    return "noise" if is_remark or not any(map(str.isalnum, bare)) else "word"


def spelling(token: str) -> str:
    """Its letters and digits."""
    return "".join(filter(str.isalnum, "".join(parts(token))))


def syllables(letters: str) -> float:
    """By English spelling, with one for each digit. NaN for another script."""
    if max(letters, default="") > "\u024f":
        return np.nan
    return max(1, len(_VOWELS.findall(_SILENT_ENDING.sub("", letters))))
