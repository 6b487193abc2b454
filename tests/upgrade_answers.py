"""The questions put to the saved indexes, both by the release that made them and by today's."""

from whoosh import query, sorting

import whoosh_trigram as wt

QUERIES = {
    "library-index": [
        "Haus", "Häusern", "hauser", "house", "selling", "école", "ecoles", "fermé", "niño",
        "книга", "مدرسة", "北京", "京", "東京", "the river", "die", '"by the river"',
        '"werden verkauft"', '"river the by"', "verk*", "h?use*", "passprot~", "Haus OR école",
        "houses NOT river", "houses NEAR/4 river", "zebra", "ngoma", "safari tourist",
        "title:garden", "title:Gärten", "title:été", "summary:lighthouses", "summary:keeper",
        'summary:"distant lighthouse"', "notes:quick", 'notes:"brown fox"', "labels:red",
        "labels:blue AND language:en", "size:[3 TO 7]", "size:4", "date:[20200103 TO 20200106]",
        "colour_key:green", "id:fr", "language:de", "category:music", "category:travel",
        "category:sale", "category:mine",
    ],
    "files-index": [
        "Haus", "house", "école", "北京", '"by the river"', "draft", "ngoma", "title:garden",
        "language:sw", "category:music", "category:travel",
    ],
}  # fmt: skip
SORTED_BY = {"library-index": ["size", "date", "id", "title"], "files-index": []}


def answers(ix, name):
    """What the index holds and finds, in JSON's types."""
    parser = wt.QueryParser("body", ix)
    with ix.searcher() as searcher:

        def ids(q, **options):
            return [hit["id"] for hit in searcher.search(q, limit=None, **options)]

        hits = searcher.search(query.Every(), limit=None, groupedby=["language", "category"])
        result = {
            "matches": {text: sorted(ids(parser.parse(text))) for text in QUERIES[name]},
            "stored": {hit["id"]: _stored(hit) for hit in hits},
            "origins": {hit["id"]: wt.tags_of(hit).origins for hit in hits},
            "facets": {
                field: {value: len(group) for value, group in hits.groups(field).items() if value}
                for field in ("language", "category")
            },
        }
        for field in SORTED_BY[name]:
            facet = sorting.FieldFacet(field)
            result[f"sorted by {field}"] = ids(parser.parse("labels:all"), sortedby=facet)
        if name == "library-index":
            result["ranked by boost"] = ids(parser.parse("walrus"))
            vector = searcher.vector_as("characters", searcher.document_number(id="en"), "notes")
            result["vector"] = {word: [list(span) for span in spans] for word, spans in vector}
        return result


def categories(ix):
    with ix.searcher() as searcher:
        return {one["id"]: one.get("category", []) for one in searcher.all_stored_fields()}


def _stored(hit):
    """The stored fields, but for `tag_origin`, which `tags_of` reads."""
    return {
        field: value.isoformat() if hasattr(value, "isoformat") else value
        for field, value in hit.fields().items()
        if field != "tag_origin"
    }
