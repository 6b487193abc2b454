"""What people type into a PDF, which is no part of its text layer: form values and comments."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pypdfium2
from lxml import etree

raw = pypdfium2.raw
_CHOICES = raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX
# A link's contents describe it, and a pop-up repeats the comment that it belongs to.
_NOT_COMMENTS = raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD_FLAG = 1 << 13


@contextmanager
def environment(pdf: pypdfium2.PdfDocument) -> Iterator[object]:
    """PDFium's handle on the form. pypdfium2's `init_forms` logs a warning for each XFA file."""
    callbacks = raw.FPDF_FORMFILLINFO(version=2)
    form = raw.FPDFDOC_InitFormFillEnvironment(pdf, callbacks)
    try:
        yield form
    finally:
        raw.FPDFDOC_ExitFormFillEnvironment(form)


def annotations(page: pypdfium2.PdfPage, form: object) -> list[str]:
    """The text of each field and comment that the page shows."""
    texts: list[str] = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            subtype = raw.FPDFAnnot_GetSubtype(annotation)
            if subtype in _NOT_COMMENTS or raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
                continue
            if subtype == raw.FPDF_ANNOT_WIDGET:
                texts += _field_values(form, annotation)
            else:
                texts.append(_string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
        finally:
            raw.FPDFPage_CloseAnnot(annotation)
    return texts


def xfa_values(pdf: pypdfium2.PdfDocument) -> list[str]:
    """A dynamic XFA form has no fields on its pages: its values are in an XML packet."""
    if pdf.get_formtype() != raw.FORMTYPE_XFA_FULL:
        return []
    for index in range(raw.FPDF_GetXFAPacketCount(pdf)):
        size = ctypes.c_ulong()
        raw.FPDF_GetXFAPacketContent(pdf, index, None, 0, size)
        packet = ctypes.create_string_buffer(size.value)
        raw.FPDF_GetXFAPacketContent(pdf, index, packet, len(packet), size)
        if b"datasets" in packet.raw:
            # A packet is a slice of one XML document, and need not be well formed alone.
            parser = etree.XMLParser(recover=True, resolve_entities=False)
            root = etree.fromstring(packet.raw, parser)
            if root is not None and (data := root.xpath("//*[local-name()='data']")):
                return [text.strip() for text in data[0].itertext()]
    return []


def _field_values(form: object, widget: object) -> list[str]:
    """Buttons have none: the words beside a tick box are in the text layer."""
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in _CHOICES:
        labels = [
            _string(raw.FPDFAnnot_GetOptionLabel, form, widget, option)
            for option in range(raw.FPDFAnnot_GetOptionCount(form, widget))
            if raw.FPDFAnnot_IsOptionSelected(form, widget, option)
        ]
        return labels or [_string(raw.FPDFAnnot_GetFormFieldValue, form, widget)]
    if kind == raw.FPDF_FORMFIELD_TEXTFIELD:
        is_password = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD_FLAG
        return [] if is_password else [_string(raw.FPDFAnnot_GetFormFieldValue, form, widget)]
    # Merging or splitting files often leaves widgets that no form lists.
    if kind < 0 and _string(raw.FPDFAnnot_GetStringValue, widget, b"FT") in ("Tx", "Ch"):
        flags = ctypes.c_float()
        raw.FPDFAnnot_GetNumberValue(widget, b"Ff", flags)
        if not int(flags.value) & _PASSWORD_FLAG:
            return [_string(raw.FPDFAnnot_GetStringValue, widget, b"V")]
    return []


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Call a PDFium getter once for the size of its UTF-16 result, and again for the result."""
    buffer = ctypes.create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return buffer.raw.decode("utf-16-le", errors="replace").rstrip("\0").strip()
