"""Recognisers' marks for what is not a word, and the form in which words are compared."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_NOT_A_WORD = re.compile(
    r"!(null|enter|exit|sent_start|sent_end|sil)|</?s>|-pau-|sil|sp|nsn"
    r"|(<|\[|\(|\{|\+\+)(sil|eps|noise|speech|laughter|breath|cough|smack|music)(>|\]|\)|\}|\+\+)",
    re.IGNORECASE,
)
_PRONUNCIATION = re.compile(r"(?<=.)\(\d+\)$")
# Kana and Han put no spaces between words, so each character is compared alone.
_PART = re.compile(r"[\u3041-\u30fa\u3400-\u9fff]|[^\s\u3041-\u30fa\u3400-\u9fff]+")
# These stand inside words. Other punctuation stands between them.
_JOINERS = "'\u2019."


def as_word(token: str) -> str:
    """Without the number of its pronunciation; or "" for silence, noise or a sentence mark."""
    word = _PRONUNCIATION.sub("", token)
    return "" if _NOT_A_WORD.fullmatch(word) else word


@lru_cache(2**16)
def parts(token: str) -> tuple[str, ...]:
    """Without case or punctuation."""
    plain = unicodedata.normalize("NFKC", as_word(token)).casefold()
    kept = (own for own in plain if own not in _JOINERS)
    spaced = (" " if unicodedata.category(own).startswith("P") else own for own in kept)
    return tuple(_PART.findall("".join(spaced)))


def tokens(words: Iterable[str]) -> list[str]:
    return [part for word in words for part in parts(word)]
