"""The sizes that the readers work within. docs/your-data.md lists them."""

LINE_CHARACTERS = 10_000_000
JSON_VALUE_CHARACTERS = 64_000_000
JSON_DEPTH = 100
JSON_CONTAINERS = 2_000_000  # Lists and objects in one value.
JSON_ITEMS = 5_000_000
EMPTY_RECORDS = 100_000  # In a row.
LIST_CELL_CHARACTERS = 500_000  # Of a cell that holds a list in Python's spelling.
SENTENCE_TOKENS = 1_000_000
COLUMNS = 1_000
NAMES = 5_000_000  # In all name lists together.
NAME_PATTERNS = 10_000  # Token patterns in one file that are more than fixed words.

# A compressed file may unpack to this many bytes, and past the first 64 MiB to this many times
# its own size. Text compresses about 5 to 1, and a file built to exhaust memory 1,000 to 1.
UNPACKED_BYTES = 4 * 2**30
UNPACKED_RATIO = 500
_ANY_RATIO_BYTES = 64 * 2**20
ARCHIVE_FILES = 100_000
ARCHIVE_DEPTH = 2

# A workbook's XML may have this many tags for each byte of the file, and any may have the least.
# Real ones have about one.
WORKBOOK_TAGS_PER_BYTE = 5
WORKBOOK_LEAST_TAGS = 200_000

# Longer documents are cut between sentences rather than refused.
DOCUMENT_TOKENS = 100_000

# How much of a file decides its format and columns.
SAMPLE_LINES = 5_000
SAMPLE_CHARACTERS = 500_000


def unpacked_limit(packed_bytes: int) -> int:
    return min(UNPACKED_BYTES, max(_ANY_RATIO_BYTES, UNPACKED_RATIO * packed_bytes))
