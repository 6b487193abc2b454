"""The job's output: new categories, in one commit that changes nothing else."""

from functools import cache

import numpy as np

from trigram_index.engine.labels import LabelList
from whoosh_trigram.origins import SUPPLIED_LANGUAGE, tag_labels, tags_from
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import CATEGORY, LANGUAGE, ORIGIN
from whoosh_trigram.writing.writer import Writer


def commit_categories(writer: Writer, view: View, changes: dict[int, str | None]) -> None:
    """Set the job's category for each document number. None restores the first stage's."""
    languages, origins = (view.snapshot.labels(name) for name in (LANGUAGE, ORIGIN))

    @cache
    def relabelled(language: int, origin: int, category: str | None) -> dict[str, LabelList]:
        terms = origins.list_at(origin)
        tags = tags_from(languages.list_at(language)[0], terms)._replace(neighbors=category)
        return tag_labels(tags, SUPPLIED_LANGUAGE in terms)

    documents = np.array(list(changes))
    codes = (column.codes[documents].tolist() for column in (languages, origins))
    labels = list(map(relabelled, *codes, changes.values()))
    writer.set_labels(
        documents, {name: [one[name] for one in labels] for name in (CATEGORY, ORIGIN)}
    )
    writer.commit(merge=False)
