"""Reads a PDF back."""

import io

from pypdf import PdfReader


def reader(pdf):
    return PdfReader(io.BytesIO(pdf))


def pages_of(pdf):
    """Each page's text, on one line."""
    return [" ".join(page.extract_text().replace("\u200b", "").split()) for page in reader(pdf).pages]


def links_in(pdf):
    actions = [each.get_object().get("/A", {}) for page in reader(pdf).pages for each in page.get("/Annots", ())]
    return {action["/URI"] for action in actions if "/URI" in action}


def squeezed(text):
    """For comparing text whose lines may have broken anywhere."""
    return "".join(text.replace("\u200b", "").replace("`", "").split())
