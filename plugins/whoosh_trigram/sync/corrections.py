"""Which new document takes over a user's correction when files change."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from whoosh_trigram.codec.drafts import CORRECTED
from whoosh_trigram.sync.documents import Indexed

Values = dict[str, object]


class Heirs:
    """A correction follows a record's own id. Where the id is only a place, such as a path or a
    row's number, it follows the content, and stays in place if that content is gone.

    So a row that is inserted above a corrected one doesn't take its correction. `leaving` are the
    documents of the files that have changed or gone.
    """

    def __init__(
        self, corrections: Mapping[int, Sequence[str]], leaving: Iterable[Indexed]
    ) -> None:
        self._corrections = corrections
        self._by_digest: dict[bytes, Sequence[str] | None] = {}
        for one in leaving if corrections else ():
            if self._by_digest.get(one.digest) is None:
                self._by_digest[one.digest] = corrections.get(one.number)
        self._arrived: set[bytes] = set()
        self._waiting: list[tuple[Values, Indexed]] = []

    def settle(self, values: Values, old: Indexed | None, digest: bytes, by_place: bool) -> bool:
        """Give a new document its correction, if any. If that must wait, `settled` yields it."""
        if old is not None and (old.digest == digest or not by_place):
            values[CORRECTED] = self._corrections.get(old.number)
        elif digest in self._by_digest:
            self._arrived.add(digest)
            values[CORRECTED] = self._by_digest[digest]
        elif old is not None and old.number in self._corrections:
            self._waiting.append((values, old))  # The old content may yet turn up elsewhere.
            return False
        return True

    def settled(self) -> Iterator[Values]:
        """The documents that waited, once every file has been read."""
        for values, old in self._waiting:
            if old.digest not in self._arrived:
                values[CORRECTED] = self._corrections[old.number]
            yield values
