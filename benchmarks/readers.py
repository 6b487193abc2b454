"""Each reader's speed on the same articles, real files' encodings, and very large inputs."""

import csv
import io
import json
import tempfile
import textwrap
from collections import Counter
from collections.abc import Iterator
from email.message import EmailMessage
from html import escape
from itertools import accumulate, takewhile
from pathlib import Path

import docx

import trigram_index as ti
from benchmarks.common import (
    command,
    mixed_records,
    records,
    seconds,
    table,
    text_of,
    write_records,
)
from tests.files import pdf
from trigram_index.base.language_codes import language_codes

_ARTICLES = 500


def _word(text: str) -> bytes:
    document, saved = docx.Document(), io.BytesIO()
    for sentence in text.split(". "):
        document.add_paragraph(sentence)
    document.save(saved)
    return saved.getvalue()


def _mail(text: str) -> bytes:
    message = EmailMessage()
    message["From"], message["Subject"] = "sender@example.org", "News"
    message.set_content(text)
    return message.as_bytes()


def _pdf(text: str) -> bytes:
    plain = text.translate(dict.fromkeys(b"()\\")).encode("cp1252", "ignore").decode("cp1252")
    return pdf(textwrap.wrap(plain, 90))


def _markup(text: str) -> str:
    return "".join(f"<p>{escape(sentence)}</p>" for sentence in text.split(". "))


def _files(texts: list[str]) -> Iterator[tuple[str, list[bytes]]]:
    """A file for each article or, where a file holds many, one for all."""
    yield "txt", [text.encode() for text in texts]
    yield "md", [text.replace(". ", ".\n\n").encode() for text in texts]
    yield "html", [f"<html>{_markup(text)}</html>".encode() for text in texts]
    yield "xml", [f"<article>{_markup(text)}</article>".encode() for text in texts]
    for extension, make in ("pdf", _pdf), ("docx", _word), ("eml", _mail):
        yield extension, list(map(make, texts))
    yield "mbox", [b"".join(b"From a Fri Jan  1 00:00:00 2027\n" + _mail(text) for text in texts)]
    items = "".join(
        f"<item><description>{escape(_markup(one))}</description></item>" for one in texts
    )
    yield "rss", [f"<rss><channel>{items}</channel></rss>".encode()]
    rows = [json.dumps({"text": text}, ensure_ascii=False) for text in texts]
    yield "jsonl", ["\n".join(rows).encode()]
    yield "json", [f"[{','.join(rows)}]".encode()]
    for extension, separator in ("csv", ","), ("tsv", "\t"):
        saved = io.StringIO()
        csv.writer(saved, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
        yield extension, [saved.getvalue().encode()]


def speeds(data: Path, root: Path) -> None:
    texts, found = list(map(text_of, records(data, "masakhanews/fr")))[:_ARTICLES], {}
    for extension, files in _files(texts):
        (folder := root / extension).mkdir()
        for number, content in enumerate(files):
            (folder / f"{number}.{extension}").write_bytes(content)
        taken = seconds(lambda folder=folder: list(ti.read_documents(folder)))
        found[extension] = sum(len(text.encode()) for text in texts) / 1e6 / taken
    table("Readers, MB of text a second", list(found), [found.values()])


def encodings(data: Path) -> None:
    with (data / "encodings" / "manifest.tsv").open() as manifest:
        rows, wrong = list(csv.DictReader(manifest, delimiter="\t")), []
    for row in rows:
        tagged = ti.Tagger().tag_sources(data / "encodings" / row["path"])
        ((language, _),) = Counter(tags.language for _, tags in tagged).most_common(1)
        if language not in language_codes(row["language"]):
            wrong.append(f"{row['path']} ({language})")
    row = [len(rows), 100 - 100 * len(wrong) / len(rows), ", ".join(wrong)]
    table("Real files in many encodings", ["Files", "Right language, %", "The others"], [row])


def large(data: Path, root: Path) -> None:
    pool, rows = records(data, "masakhanews/*"), []
    for name, sizes in ("one.txt", (5, 50)), ("many.jsonl", (50, 500)):
        for megabytes in sizes:
            texts = [record["text"] for record in mixed_records(pool, 600 * megabytes)]
            ends = accumulate(len(text.encode()) for text in texts)
            texts, path = (
                texts[: sum(1 for _ in takewhile((1e6 * megabytes).__gt__, ends))],
                root / name,
            )
            if name.endswith("txt"):
                path.write_text("\n".join(texts), "utf-8")
            else:
                write_records(path, ({"text": text} for text in texts))
            done = command("index", path, "--index", root / f"{name}{megabytes}", "--jobs", 1)
            rows.append([name, path.stat().st_size / 1e6, *done[:2]])
    table("Large inputs to `index`", ["File", "MB", "Seconds", "Memory, MB"], rows)


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as root:
        speeds(data, Path(root))
        encodings(data)
        large(data, Path(root))
