"""A picture of text, or a TIFF file of many. A form feed separates pages."""

import io

from PIL import Image, ImageOps, ImageSequence

from trigram_index.base.document import Document
from trigram_index.base.errors import PassedOver, ReadError
from trigram_index.readers import ocr
from trigram_index.readers.file import File, ReadResults, extension_of


def read_picture(file: File) -> ReadResults:
    if not file.options.ocr:
        raise ReadError(f"{file.name}: a picture; --ocr reads the text in it")
    digest, pages = ocr.scan_digest(file), list[ocr.Page]()
    if (text := dict(file.scans).get(digest)) is None:
        with Image.open(io.BytesIO(file.data), formats=["PNG", "JPEG", "TIFF"]) as picture:
            frames = ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture]
            pages = ocr.read_pages(file.name, (_on_paper(frame, file.name) for frame in frames))
        text = "\f".join(page.text for page in pages)
    faults = list(ocr.faults(file.name, range(1, len(pages) + 1), pages))
    if text.strip():
        yield Document(file.name, text, scan="" if faults else digest)
    elif not faults:
        yield PassedOver(f"{file.name}: a picture with no text", file.name, extension_of(file.name))
    yield from faults


def _on_paper(picture: Image.Image, name: str) -> Image.Image:
    """Upright and grey, with white where it is transparent."""
    if picture.width * picture.height > ocr.MOST_PIXELS:
        raise ReadError(f"{name}: has more than the limit of {ocr.MOST_PIXELS:,} pixels", name)
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I;16"):
        picture = picture.convert("I").point(lambda level: level * (1 / 256))
    if picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    return picture.convert("L")
