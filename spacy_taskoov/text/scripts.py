"""The characters of scripts that put no spaces between words."""

import re
import unicodedata

# Thai, Lao, Tibetan, Burmese and Khmer; then Han, kana, and their punctuation and wide forms.
_ASIAN = [*range(0xE00, 0x10A0), *range(0x1780, 0x1800), *range(0x3001, 0x3100)]
_MARKS = "".join(chr(code) for code in _ASIAN if unicodedata.category(chr(code))[0] == "M")
_CHARACTERS = (
    "\u0e00-\u109f\u1780-\u17ff\u3001-\u312f\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f"
    "\U00020000-\U000323af"
)
UNSPACED = re.compile(f"[{_CHARACTERS}]")
CHARACTER_TOKENIZER = "spacy_taskoov.CharacterTokenizer.v1"
# Where that tokenizer cuts, for each value of its setting `scripts`.
BOUNDARIES = {
    "unspaced": re.compile(
        f"(?:(?<=[{_CHARACTERS}])(?=.)|(?<=.)(?=[{_CHARACTERS}]))(?![{_MARKS}])"
    ),
    "all": re.compile("(?<=.)(?=.)"),
}
