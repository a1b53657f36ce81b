"""Files that are recognized only to say what to do with them."""

import re

from spacy_taskoov.corpora.files.source import Source

_SIGNATURES = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as .xlsx or CSV",
    rb"%PDF-": "a PDF file. Save its text as UTF-8",
    rb"BZh91AY": "compressed with bzip2. Unpack it, or use gzip",
    rb"\xfd7zXZ": "compressed with xz. Unpack it, or use gzip",
    rb"(?s).{257}ustar[\0 ]": "a tar archive. Unpack it, and give the folder",
}
_DECLARED = re.compile(r"<\?xml|nlu:\s*$|- intent:|## intent:")
# Labels inside the text: as XML, as in Rasa, or as `[Oda]PER` and `[PER Oda]`.
_INLINE = re.compile(r"</[A-Za-z_.:-]{1,30}>|<END>|\w\][({A-Z]|\[[A-Z]{2,20} \w")


def refuse_binary(source: Source) -> None:
    for signature, what in _SIGNATURES.items():
        if re.match(signature, source.start):
            raise source.error(None, f"is {what}.")


def refuse_markup(source: Source) -> None:
    """Such lines could pass for rows of columns."""
    lines = [line for line in source.head[:200] if line.strip()]
    marked = sum(bool(_INLINE.search(line)) and len(line.split()) > 3 for line in lines)
    if any(map(_DECLARED.match, lines[:20])) or marked * 3 > len(lines):
        raise source.unknown_format("it looks like XML, YAML or text with labels inside it")
