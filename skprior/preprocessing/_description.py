"""How each column was read, in the user's terms."""

from skprior.preprocessing import _kinds as kinds
from skprior.preprocessing._encoder import TableEncoder
from skprior.preprocessing._reader import TableReader

_NAMES = {kinds.SERIAL: "id", kinds.ZONED_DATE: kinds.DATE}


def describe_columns(reader: TableReader, encoder: TableEncoder) -> dict[str | int, str]:
    """By name, or else by position. Labels are "open" where new ones are ordinary."""
    categories = iter(encoder.categories)

    def describe(kind: str) -> str:
        if kind not in kinds.LABELS:
            return _NAMES.get(kind, kind)
        own = next(categories)
        return "id" if own.holds_ids else "open labels" if own.is_open else "labels"

    return dict(
        zip(reader.names or range(len(reader.kinds)), map(describe, reader.kinds), strict=True)
    )
