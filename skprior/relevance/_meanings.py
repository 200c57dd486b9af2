"""Comparing prompts and responses by the vectors of a pretrained encoder."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skprior._types import Positions
from skprior.preprocessing._ragged import Ragged
from skprior.relevance._pairs import Pairs
from skprior.relevance._terms import Documents, unit_rows

Singles = NDArray[np.float32]

# Whitening adds this many times the mean variance to each, since few prompts show few directions.
_SHRINKAGE = 2.0
_MOST_COSINES = 2**22


@dataclass(frozen=True)
class Meanings:
    """Unit vectors for some `Texts`, and whether the encoder knows each of their words."""

    of_texts: Singles
    of_words: Ragged
    knows_word: NDArray[np.bool_]

    def word_matches(self, pairs: Pairs) -> list[Singles]:
        """For each word of each row's prompt, and then response, its cosine with two things.

        They are the likest word of the row's other text, and that text as a whole.
        """
        words = self.of_words
        layouts = pairs.matches
        matches = [np.empty((len(own.values), 2), np.float32) for own in layouts]
        prompts, prompt_of = pairs.distinct[0]
        by_prompt = Ragged(prompt_of.argsort(kind="stable"), np.bincount(prompt_of)).split()
        for prompt, rows in zip(prompts, by_prompt, strict=True):
            responses = pairs.responses[rows]
            asked = words[prompt[None]].values.astype(np.float32)
            said = words[responses]
            vectors = said.values.astype(np.float32)
            of_asked, of_said = _best_cosines(asked, vectors, said.starts)
            wholes = self.of_texts[responses] @ asked.T, vectors @ self.of_texts[prompt]
            for side, columns in enumerate(zip((of_asked, of_said), wholes, strict=True)):
                matches[side][layouts[side].places(rows)] = np.stack(columns, -1).reshape(-1, 2)
        return matches


def _best_cosines(asked: Singles, said: Singles, starts: Positions) -> tuple[Singles, Singles]:
    """Each asked word's best in each response, and each said word's best in the prompt."""
    of_asked, of_said = [], np.full(len(said), -1, np.float32)
    for part in np.array_split(asked, min(len(asked), 1 + len(asked) * len(said) // _MOST_COSINES)):
        cosines = said @ part.T
        of_asked.append(np.maximum.reduceat(cosines, starts))
        of_said = np.maximum(of_said, cosines.max(axis=1))
    return np.hstack(of_asked), of_said


@dataclass(frozen=True)
class KnownMeanings:
    """Each known prompt's vector and that of its responses, and how responses vary around those."""

    prompts: Singles
    responses: Singles
    whitening: Singles

    @classmethod
    def fit(cls, known: Documents, meanings: Meanings) -> Self:
        vectors, (prompt_of, response_of) = meanings.of_texts, known.answers.nonzero()
        asked, said = vectors[known.prompts[prompt_of]], vectors[response_of]
        unexplained = said - asked * np.vecdot(asked, said).mean()
        variances, axes = np.linalg.eigh(np.cov(unexplained, rowvar=False, bias=True))
        whitening = axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-9)
        responses = unit_rows(known.answers @ vectors)
        return cls(vectors[known.prompts], responses, whitening.astype(np.float32))

    def figures(self, pairs: Pairs, meanings: Meanings) -> list[Singles]:
        """Each row's cosine, raw and without what all such texts share; and how much that is."""
        (prompts, prompt_of), (responses, response_of) = pairs.distinct
        asked, said = meanings.of_texts[prompts], meanings.of_texts[responses]
        usual_prompt, usual_response = self.prompts.mean(axis=0), self.responses.mean(axis=0)
        centred = asked - usual_prompt, said - usual_response
        whitened = centred[0] @ self.whitening, centred[1] @ self.whitening
        return [
            *(
                np.vecdot(unit_rows(first)[prompt_of], unit_rows(second)[response_of])
                for first, second in [(asked, said), centred, whitened]
            ),
            (asked @ usual_response)[prompt_of],
            (said @ usual_prompt)[response_of],
            (asked @ self.responses.T).max(axis=1)[prompt_of],
            (said @ self.prompts.T).max(axis=1)[response_of],
        ]
