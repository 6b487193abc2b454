"""Tidying a built query: flattening its groups, and gathering its plain words into one query."""

from whoosh import query

from trigram_index.text.stop_words import stop_word_languages
from whoosh_trigram.parser.tokens import FieldNames
from whoosh_trigram.query.base import mapped
from whoosh_trigram.query.expansion import Word
from whoosh_trigram.query.words import AllWords, AnyOf

# Unlike Whoosh's NullQuery, it is not dropped from an And.
NO_MATCH = query.ConstantScoreQuery(query.NullQuery)


def flattened(q: query.Query) -> query.Query:
    """Whoosh's `normalize` also does this, but it drops the words beside a ``field:*``."""
    q = mapped(q, flattened)
    return flat(q) if type(q) in (query.And, query.Or) else q


def flat(q: query.Query) -> query.Query:
    children = []
    for child in q.subqueries:
        if type(child) is type(q) and child.boost == 1 and not getattr(child, "scale", None):
            children += child.subqueries
        elif child is not query.NullQuery:
            children.append(child)
    q.subqueries = children
    if len(children) > 1 or (children and q.boost != 1):
        return q
    return children[0] if children else query.NullQuery


def gathered(
    q: query.Query, names: FieldNames, languages: tuple[str, ...] | None, is_operand: bool = False
) -> query.Query:
    """Join the plain words of each And into one query: stop words depend on each other."""
    if isinstance(q, AllWords):
        whole = AllWords(q.fields, _with_spans(q), names.lenient, languages, False, is_operand)
        return _or_keywords(whole, names)
    if type(q) is query.Phrase and len(q.words) == 1:
        return q.normalize().with_boost(q.boost)
    if type(q) is query.TermRange or (type(q) is query.Wildcard and "[" not in q.text):
        normal = q.normalize()
        return NO_MATCH if normal is query.NullQuery else normal
    if type(q) is not query.And:
        return mapped(q, lambda child: gathered(child, names, languages, True))
    groups: dict[tuple[str, ...], list[Word]] = {}
    has_other_clauses, children = False, []
    for child in q.subqueries:
        if isinstance(child, AllWords):
            groups.setdefault(child.fields, []).extend(_with_spans(child))
        elif (named := _languages_named(child, names.language)) is not None:
            languages = tuple(code for code in named if languages is None or code in languages)
        else:
            has_other_clauses |= type(child) is not query.Not
    has_other_clauses |= len(groups) > 1
    for child in q.subqueries:
        if not isinstance(child, AllWords):
            children.append(gathered(child, names, languages))
        elif words := tuple(groups.pop(child.fields, ())):
            whole = AllWords(child.fields, words, names.lenient, languages, has_other_clauses)
            children.append(_or_keywords(whole, names))
    return children[0] if len(children) == 1 and q.boost == 1 else query.And(children, q.boost)


def _or_keywords(q: AllWords, names: FieldNames) -> query.Query:
    """Stop words alone find little or nothing in text, but in a keyword field they count."""
    if q.words[0].elsewhere is None or q.has_other_clauses:
        return q
    chain, pool = names.schema[q.fields[0]].analyzer, stop_word_languages()
    if not all(one.elsewhere is not None and chain.stopping(one.spelt, pool) for one in q.words):
        return q
    keywords = query.And([word.elsewhere for word in q.words])
    if q.languages is not None:
        codes = query.Or([query.Term(names.language, code) for code in q.languages])
        keywords = query.Require(keywords, codes)
    return AnyOf(q.fields, [q, keywords], 1.0)


def _with_spans(q: AllWords) -> tuple[Word, ...]:
    if q.boost == 1 and q.words[0].span is not None:
        return q.words
    span = (q.startchar, q.endchar) if len(q.words) == 1 and q.startchar is not None else None
    return tuple(word._replace(span=span, boost=word.boost * q.boost) for word in q.words)


def _languages_named(q: query.Query, field: str) -> list[str] | None:
    terms = list(q) if type(q) is query.Or else [q]
    named = all(type(term) is query.Term and term.fieldname == field for term in terms)
    return [term.text for term in terms] if named else None
