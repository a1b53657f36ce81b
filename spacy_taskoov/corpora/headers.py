"""The spelling in which the names of columns and fields are compared."""

import re
from functools import lru_cache


@lru_cache(maxsize=1024)
def header_key(name: str) -> str:
    """A column's or field's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.lower())
