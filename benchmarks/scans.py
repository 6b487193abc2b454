"""OCR with no language named, beside Tesseract when it is told the language.

Drawn pages are paragraphs of Debian's handbook, at 200 dpi in DejaVu Serif. Real ones are other
projects' test files, in `cases/public` beside the data folder; their words are model-transcribed.
"""

import os
import re
import subprocess
import tempfile
import textwrap
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pypdfium2
from PIL import Image, ImageDraw, ImageFont

import trigram_index as ti

HANDBOOK = Path("/usr/share/doc/debian-handbook/html")
PACKS = {
    "en-US": "eng",
    "de-DE": "deu",
    "fr-FR": "fra",
    "es-ES": "spa",
    "ru-RU": "rus",
    "el-GR": "ell",
}
PAGES, LINES = 2, 44
REAL = {
    "testOCR.jpg": "Apache Tika OCR Testing",
    "kcs.pdf": "Kodak Capture Desktop Test",
    # The legend and the upright axis. The other axis has slanted names.
    "graph.pdf": "Support No vote note 1 Oppose Net note 2 Percentage note 3"
    " 600 500 400 300 200 100 0",
}
Scan = tuple[str, Image.Image]  # the true text, and its picture


def lines_of(folder: str) -> list[str]:
    texts = (one.text for one in ti.read_documents(sorted((HANDBOOK / folder).glob("*.html"))))
    paragraphs = (line for text in texts for line in text.split("\n") if len(line) > 200)
    own = (one for one in paragraphs if ti.detect(one).language == folder[:2])
    return [line for one in own for line in textwrap.wrap(one, 80)]


def drawn(lines: list[str]) -> list[Scan]:
    font, scans = ImageFont.truetype("DejaVuSerif.ttf", 28), []
    for start in range(0, min(PAGES * LINES, len(lines)), LINES):
        truth, page = "\n".join(lines[start : start + LINES]), Image.new("L", (1654, 2339), 255)
        ImageDraw.Draw(page).multiline_text((120, 150), truth, font=font, spacing=18)
        scans.append((truth, page))
    return scans


def worn(page: Image.Image) -> Image.Image:
    """Skewed, at 70 dpi, and with noise."""
    small = page.rotate(1, fillcolor=255).resize((page.width * 35 // 100, page.height * 35 // 100))
    noise = np.random.default_rng(0).normal(0, 12, small.size[::-1])
    return Image.fromarray((np.asarray(small) + noise).clip(0, 255).astype(np.uint8))


def samples(public: Path) -> Iterator[tuple[str, str, list[Scan]]]:
    """Each row's name, the packs that Tesseract is told, and the pages."""
    lines = {pack: lines_of(folder) for folder, pack in PACKS.items()}
    for folder, pack in PACKS.items():
        yield folder[:2], pack, drawn(lines[pack])
    yield "en and ru", "eng+rus", drawn(lines["eng"][: LINES - 8] + lines["rus"][:8])
    yield "en, worn", "eng", [(truth, worn(page)) for truth, page in drawn(lines["eng"])]
    for name, truth in REAL.items():
        if name.endswith(".pdf"):
            page = pypdfium2.PdfDocument(public / name)[0].render(200 / 72, grayscale=True).to_pil()
        else:
            page = Image.open(public / name)
        yield f"`{name}`", "eng", [(truth, page)]


def share_read(truth: str, text: str) -> float:
    wanted, found = (Counter(re.findall(r"\w+", one)) for one in (truth, text))
    return (wanted & found).total() / wanted.total()


def run(data: Path) -> None:
    one_core = os.environ | {"OMP_THREAD_LIMIT": "1"}
    print("| Pages | Words read | Worst page | Tesseract's | Time, as a multiple |")
    print("|---" * 5 + "|")
    for name, packs, scans in samples(data.resolve().parent / "cases/public"):
        ours, theirs, seconds = [], [], [0.0, 0.0]
        for truth, page in scans:
            with tempfile.NamedTemporaryFile(suffix=".png") as file:
                page.save(file.name)
                began = time.perf_counter()
                read = ti.read_documents(file.name, ti.ReadOptions(ocr=True), on_error=print)
                text = "".join(document.text for document in read)
                between = time.perf_counter()
                command = ["tesseract", file.name, "stdout", "-l", packs]
                told = subprocess.run(command, capture_output=True, env=one_core, check=True)
            seconds = [seconds[0] + between - began, seconds[1] + time.perf_counter() - between]
            ours.append(share_read(truth, text))
            theirs.append(share_read(truth, told.stdout.decode()))
        if ours:
            means = (100 * sum(ours) / len(ours), 100 * min(ours), 100 * sum(theirs) / len(ours))
            cells = " | ".join(f"{one:.1f}" for one in (*means, seconds[0] / seconds[1]))
            print(f"| {name} | {cells} |", flush=True)
