"""Which column of a one-token-a-row file holds what: from its header, or from its values."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.schemes import BLANK_TAGS, entity_evidence, is_entity_tag
from spacy_taskoov.corpora.headers import header_key
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.tasks import TASKS, Task

# Header names with case, spaces and punctuation removed; the earlier name wins.
_EITHER = "tag tags label labels class annotation etiqueta étiquette"
_NAMES = {
    "word": "word words token tokens form wordform tokentext text wort mot palabra woord",
    **{task.name: f"{task.column_names} {_EITHER}" for task in TASKS.values()},
    "sentence": "sentenceid sentid sentence sent sentenceno sentencenr sentencenum sentencenumber "
    "sentenceidx sentenceindex sentno sentnum sentidx sid satz",
    "document": "documentid docid document doc docno documentno file filename articleid",
}
NAMES = {role: names.split() for role, names in _NAMES.items()}
_FEATURE = re.compile(r"[A-Z][\w\[\]]*=[A-Z0-9]")
_NUMBER = re.compile(r"-?[0-9]{1,9}(?:\.0)?")

Cells = Sequence[str]


@dataclass(frozen=True)
class Columns:
    """Positions from 0. `counter` numbers the tokens; `flags` may hold HIPE's `EndOfSentence`."""

    word: int
    label: int | None
    sentence: int | None = None
    document: int | None = None
    counter: int | None = None
    upos: bool = False
    flags: tuple[int, ...] = ()


def is_header(cells: Cells, options: ReadOptions) -> bool:
    """Whether the row names the word column and some other column."""
    keys = {header_key(cell) for cell in cells if len(cell) < 100}
    asked = {
        header_key(name)
        for name in (options.column, options.word_column)
        if isinstance(name, str) and not name.isdecimal()
    }
    if asked and asked <= keys and len(keys) > 1:
        return True
    others = (name for role, names in NAMES.items() if role != "word" for name in names)
    return not keys.isdisjoint(NAMES["word"]) and not keys.isdisjoint(others)


def find_columns(
    source: Source, header: Cells | None, rows: Sequence[Cells], word: int | None = None
) -> Columns:
    """`rows` are sample rows of one width. `word` is given by a format that fixes it."""
    values = list(zip(*rows, strict=True)) or [() for _ in header or ()]
    options, keys = source.options, [header_key(name) for name in header or ()]
    if word is None:
        word = _asked(source, options.word_column, header, len(values))
    if word is None:
        word = _named(keys, "word")
    asked_word = word
    label = _asked(source, options.column, header, len(values)) if options.task else None
    sentence, document = _named(keys, "sentence"), _named(keys, "document")
    free = [i for i in range(len(values)) if i not in (word, label, sentence, document)]
    counter = next((i for i in free if _counts_up(values[i])), None)
    missing = [word, label] if options.task else [word]
    if len(free) <= missing.count(None):
        counter = None  # The words or the labels need that column.
    free = [i for i in free if i != counter]
    if word is None:
        word = _guess_word(values, free)
    if word is None or (word != asked_word and _are_no_words(values[word][1:])):
        raise source.error(None, f"has no column of words; its first row is {_first_row(values)}.")
    free = [i for i in free if i != word]
    others: list[int] = []
    if label is None and options.target is not None:
        found = _label_columns(options.target, options, keys, values, free, word)
        if not found:
            raise _no_labels(source, keys, values, free, word)
        label, *others = found
    if label is not None:
        _check_one_token_a_row(source, values[word], values[label])
    if sentence is None:
        unnamed = (i for i in free if i != label and (keys[i] in ("id", "") if keys else i < word))
        sentence = next((i for i in unnamed if _groups_rows(values[i])), None)
    by_name = bool(keys) and not str(options.column).isdecimal()
    upos = by_name and label is not None and keys[label] in ("upos", "upostag")
    roles = {"words": word, "labels": label, "sentence ids": sentence, "document ids": document}
    names = list(map(quote, header)) if header else [f"column {i + 1}" for i in range(len(values))]
    chosen = ", ".join(f"{role} in {names[i]}" for role, i in roles.items() if i is not None)
    source.report_choice(chosen, (names[i] for i in others))
    flags = tuple(i for i, key in enumerate(keys) if key in ("misc", "render", "seg"))
    return Columns(word, label, sentence, document, counter, upos, flags)


def other_tasks_advice(tasks: Sequence[str]) -> str:
    return f"It has labels for --task {tasks[0]}." if tasks else ""


def _check_one_token_a_row(source: Source, words: Cells, tags: Cells) -> None:
    pairs = zip(words, tags, strict=True)
    several = [
        tag[:2] in ("['", '["') or 1 < len(tag.split()) == len(w.split()) for w, tag in pairs
    ]
    if _share(several) > 0.5:
        raise source.error(
            None,
            f"has a whole sentence in each row, such as {quote(words[several.index(True)])}. Put "
            "a header above them that names the columns, such as tokens,ner_tags.",
        )


def _asked(source: Source, name: str | int | None, header: Cells | None, width: int) -> int | None:
    if name is None:
        return None
    if _NUMBER.fullmatch(str(name)) and 1 <= abs(position := int(float(name))) <= width:
        return position - 1 if position > 0 else width + position
    keys = [header_key(cell) for cell in header or ()]
    if header_key(str(name)) in keys:
        return keys.index(header_key(str(name)))
    names = f", or one of {quote(list(header))}" if header else ", since the file has no header"
    raise source.error(
        None, f"has no column {quote(name)}. Expected a number from 1 to {width}{names}."
    )


def _named(keys: list[str], role: str) -> int | None:
    return next((keys.index(name) for name in NAMES[role] if name in keys), None)


def _share(flags: Sequence[bool]) -> float:
    return sum(flags) / len(flags) if flags else 0.0


def _counts_up(values: Cells) -> bool:
    """Whether they number each sentence's tokens, from 0 or from 1."""
    numbers = [int(value) for value in values if value.isdecimal() and len(value) < 10]
    if not numbers or len(numbers) / len(values) < 0.9:
        return False
    steps = [b == a + 1 or b <= 1 < a for a, b in pairwise(numbers)]
    return _share(steps) > 0.7 or len(numbers) == 1


def _groups_rows(values: Cells) -> bool:
    """Ids such as `7` or `Sentence: 7`, on every row of a sentence or on its first."""
    filled = [value for value in values if value]
    if not filled or not all(len(value) < 50 and value[-1].isdecimal() for value in filled):
        return False
    changes = 1 + sum(a != b for a, b in pairwise(filled))
    return changes < len(values) and changes <= 2 * len(set(filled))


def _is_entity_column(values: Cells) -> bool:
    filled = [value for value in values if value not in BLANK_TAGS]
    return _share([is_entity_tag(value) for value in filled]) >= 0.5


def _are_no_words(values: Cells) -> bool:
    ids = len(set(values)) > 1 and (_groups_rows(values) or _counts_up(values))
    return ids or (len(values) > 5 and _is_entity_column(values))


def _is_capitals(values: Cells) -> bool:
    return all(value.isascii() and value == value.upper() for value in values)


def _guess_word(values: list[tuple[str, ...]], free: list[int]) -> int | None:
    """The first column that could be words, unless a later one is far more like them."""
    filled = [i for i in free if any(values[i])]
    likely = [i for i in filled if not (_is_entity_column(values[i]) or _groups_rows(values[i]))]
    few = [i for i in filled if len(values[i]) < 10]  # Too few rows to tell by.
    best = next(iter(likely or few or [i for i in filled if len(set(values[i])) > 20]), None)
    for i in likely[1:]:
        assert best is not None
        mine, theirs = len(set(values[i])), len(set(values[best]))
        tags_first = _is_capitals(values[best]) and not _is_capitals(values[i])
        if mine > 2 * theirs or (tags_first and mine >= theirs):
            best = i
    return best


def _label_columns(
    task: Task,
    options: ReadOptions,
    keys: list[str],
    values: list[tuple[str, ...]],
    free: list[int],
    word: int,
) -> list[int]:
    """The columns that could hold the task's labels, the likeliest first."""
    named = [keys.index(name) for name in NAMES[task.name] if name in keys]
    named = [i for i in named if i in free]
    if task.has_features:
        return [i for i in named or free if any(map(_FEATURE.match, values[i]))]
    if not task.labels_spans:
        tags = [i for i in named or free if not _is_entity_column(values[i])]
        return [i for i in tags if named or _could_be_pos(values[i], values[word], options)]

    def rank(i: int) -> tuple[object, ...]:
        return i in named, entity_evidence(values[i]), i

    found = sorted((i for i in free if _is_entity_column(values[i])), key=rank, reverse=True)
    outside = {"O", "0", "", options.outside}
    bare = [i for i in reversed(free) if not outside.isdisjoint(values[i]) and any(values[i])]
    if found:
        return found + [i for i in named if i not in found]
    last = [i for i in free[-1:] if options.labels or i in bare]
    return named or last + [i for i in bare if i != free[-1] and "O" in values[i]]


def _no_labels(
    source: Source, keys: list[str], values: list[tuple[str, ...]], free: list[int], word: int
) -> TaskoovError:
    """Advice is given only where it would work."""
    options = source.options
    kind = "entity tags" if options.target and options.target.labels_spans else "tags"
    found = (
        f"has no column of {kind} for --task {options.task}; its first row is {_first_row(values)}"
    )
    tasks = [t.name for t in TASKS.values() if _label_columns(t, options, keys, values, free, word)]
    if any(all(map(_NUMBER.fullmatch, values[i])) for i in free) and not tasks:
        return source.error(None, f"{found}. Give the names of numbered tags with --labels.")
    if not tasks:
        return source.unknown_format(f"it {found}")
    advice = other_tasks_advice(tasks)
    return source.error(None, f"{found}. {advice} Or name the labels' column with --column.")


def _first_row(values: list[tuple[str, ...]]) -> str:
    return quote(" ".join(column[0] for column in values if column))


def _could_be_pos(values: Cells, words: Cells, options: ReadOptions) -> bool:
    """Not blank, not numbers and not lemmas."""
    counts = Counter(values)
    if set(counts) <= BLANK_TAGS:
        return False
    if all(map(_NUMBER.fullmatch, counts)) or _groups_rows(values):
        return options.labels is not None
    pairs = zip(values, words, strict=True)
    return _share([a[:3].lower() == b[:3].lower() for a, b in pairs if b.isalpha()]) < 0.6
