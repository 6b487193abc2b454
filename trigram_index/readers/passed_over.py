"""Which files are not documents, going by their extensions. They are counted, and not read."""

from trigram_index.base.errors import PassedOver

SCANS = ["png", "jpg", "jpe", "jpeg", "tif", "tiff"]
_EXTENSIONS = {
    "a picture": "avif bmp cr2 dng emf eps gif heic heif icns ico jp2 jpe jpeg jpg jxl nef pbm pgm"
    " png ppm psd tga tif tiff webp wmf xbm xcf xpm",
    "a drawing": "dia dwg dxf svg svgz",
    "sound or video": "3gp aac aif aiff avi flac flv m4a m4v mid mkv mov mp3 mp4 mpeg mpg oga ogg"
    " ogv opus swf wav webm wma wmv",
    "a font": "eot otf pfb ttc ttf woff woff2",
    "a style sheet or a script": "cjs css js less mjs sass scss",
    "a program": "apk class deb dll dmg dylib exe jar msi o pyc pyd pyo rpm wasm whl",
}
_KINDS = {extension: kind for kind, listed in _EXTENSIONS.items() for extension in listed.split()}


def passed_over(name: str, extension: str, ocr: bool = False) -> PassedOver | None:
    """What to report in place of a file that is no document.

    >>> print(passed_over("logo.png", "png"))
    logo.png: a picture
    """
    if extension not in _KINDS or (ocr and extension in SCANS):
        return None
    return PassedOver(f"{name}: {_KINDS[extension]}", name, extension)
