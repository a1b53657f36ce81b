"""How a component's `initialize` gets its name lists."""

import warnings
from collections.abc import Iterable
from pathlib import Path

from spacy_taskoov.corpora.findings import Findings
from spacy_taskoov.corpora.names.lists import read_name_lists
from spacy_taskoov.text.names import ListId, NameList


def read_lists(paths: Iterable[str | Path]) -> dict[ListId, NameList]:
    """The lists in these files. A warning says what was left out."""
    findings = Findings()
    lists = read_name_lists(paths, findings)
    if findings.counts:
        warnings.warn("\n".join(findings.lines()), stacklevel=2)
    return lists
