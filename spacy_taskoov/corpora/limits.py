"""The sizes that the readers work within. docs/your-data.md lists them."""

LINE_CHARACTERS = 10_000_000
JSON_VALUE_CHARACTERS = 64_000_000
JSON_DEPTH = 100
SENTENCE_TOKENS = 1_000_000
COLUMNS = 1_000

# A compressed file may unpack to this many bytes, and past the first 64 MiB to this many times
# its own size. Text compresses about 5 to 1, and a file built to exhaust memory 1,000 to 1.
UNPACKED_BYTES = 4 * 2**30
UNPACKED_RATIO = 500
_ANY_RATIO_BYTES = 64 * 2**20

# Longer documents are cut between sentences rather than refused.
DOCUMENT_TOKENS = 100_000

# How much of a file decides its format and columns.
SAMPLE_LINES = 5_000
SAMPLE_CHARACTERS = 500_000


def unpacked_limit(packed_bytes: int) -> int:
    return min(UNPACKED_BYTES, max(_ANY_RATIO_BYTES, UNPACKED_RATIO * packed_bytes))
