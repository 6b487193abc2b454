"""The language of each passage of a document that has been tagged with one."""

from trigram_index.language.detector import Span, default_identifier

_SURE = 0.99


def language_spans(text: str, language: str) -> list[Span]:
    """All of a text, cut where its language changes.

    A title or a line of code is too short to show its own, so a passage keeps the document's
    `language` unless it is surely in another.
    """
    identifier, spans = default_identifier(), list[Span]()
    for code, start, end in identifier.spans(text):
        is_other = code != language and identifier.detect(text[start:end]).confidence >= _SURE
        own = code if is_other else language
        spans.append(Span(own, spans.pop().start if spans and spans[-1][0] == own else start, end))
    return spans
