"""Build the table of equivalent Han letters from OpenCC's character lists.

apt-get install opencc
python scripts/build_equivalents.py /usr/share/opencc
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from trigram_index.text.spellings import PATH
from trigram_index.text.words import fold


def first_choices(folder: Path, name: str) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        listing = Path(scratch, "list.txt")
        files = ["-i", str(folder / f"{name}.ocd2"), "-o", str(listing)]
        subprocess.run(["opencc_dict", *files, "-f", "ocd2", "-t", "text"], check=True)
        rows = [line.split() for line in listing.read_text("utf-8").splitlines()]
    return {row[0]: row[1] for row in rows if len(row[0]) == len(row[1]) == 1}


def main(folder: Path) -> None:
    simpler = first_choices(folder, "TSCharacters")
    for name in ("TWVariantsRev", "HKVariantsRev"):
        for variant, standard in first_choices(folder, name).items():
            # A variant that is also an everyday Simplified letter stays apart.
            if not variant.encode("gb2312", "ignore") and simpler.get(standard) != variant:
                simpler.setdefault(variant, standard)
    simpler["著"] = "着"  # Taiwan writes this very common particle so.
    lines = []
    for letter in sorted(simpler):
        chain = [letter]
        while (following := simpler.get(chain[-1], chain[-1])) not in chain:
            chain.append(following)
        last = min(chain[chain.index(following) :])
        if last != letter and fold([letter, last]) == [letter, last]:
            lines.append(f"{letter}{last}\n")
    PATH.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
