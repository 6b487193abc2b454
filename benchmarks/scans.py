"""OCR with no language named, beside Tesseract when it is told the language.

Pages are paragraphs of Debian's handbook, drawn at 200 dpi in DejaVu Serif.
"""

import os
import re
import subprocess
import tempfile
import textwrap
import time
from collections import Counter
from pathlib import Path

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


def lines_of(folder: str) -> list[str]:
    texts = (one.text for one in ti.read_documents(sorted((HANDBOOK / folder).glob("*.html"))))
    paragraphs = (line for text in texts for line in text.split("\n") if len(line) > 200)
    own = (one for one in paragraphs if ti.detect(one).language == folder[:2])
    return [line for one in own for line in textwrap.wrap(one, 80)]


def share_read(truth: str, text: str) -> float:
    wanted, found = (Counter(re.findall(r"\w+", one)) for one in (truth, text))
    return (wanted & found).total() / wanted.total()


def run(_: Path) -> None:
    font, one_core = ImageFont.truetype("DejaVuSerif.ttf", 28), {"OMP_THREAD_LIMIT": "1"}
    print(
        "| Language | Words read | Worst page | Tesseract's | Time, as a multiple |\n"
        + "|---" * 5
        + "|"
    )
    for folder, pack in PACKS.items():
        lines, ours, theirs, seconds = lines_of(folder), [], [], [0.0, 0.0]
        for start in range(0, min(PAGES * LINES, len(lines)), LINES):
            truth, page = "\n".join(lines[start : start + LINES]), Image.new("L", (1654, 2339), 255)
            ImageDraw.Draw(page).multiline_text((120, 150), truth, font=font, spacing=18)
            with tempfile.NamedTemporaryFile(suffix=".png") as file:
                page.save(file.name)
                began = time.perf_counter()
                [document] = ti.read_documents(file.name, ti.ReadOptions(ocr=True))
                between = time.perf_counter()
                command = ["tesseract", file.name, "stdout", "-l", pack]
                told = subprocess.run(command, capture_output=True, env=os.environ | one_core)
            seconds = [seconds[0] + between - began, seconds[1] + time.perf_counter() - between]
            ours.append(share_read(truth, document.text))
            theirs.append(share_read(truth, told.stdout.decode()))
        if ours:
            means = (100 * sum(ours) / len(ours), 100 * min(ours), 100 * sum(theirs) / len(ours))
            cells = " | ".join(f"{one:.1f}" for one in (*means, seconds[0] / seconds[1]))
            print(f"| {folder[:2]} | {cells} |", flush=True)
