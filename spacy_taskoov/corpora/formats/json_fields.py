"""Which fields of a file's records hold the text and the labels. It is one choice for the file."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.columns import NAMES, other_tasks_advice
from spacy_taskoov.corpora.formats.json_spans import is_span, quoted_text
from spacy_taskoov.corpora.formats.schemes import is_entity_tag
from spacy_taskoov.corpora.headers import header_key
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.tasks import TASKS, Task

Fields = dict[str, Any]

# Names as `header_key` spells them; the earlier name wins.
TEXT_FIELDS = ("text", "content", "sentence", "body", "data", "document", "fulltext", "tweet")
TOKEN_FIELDS = ("tokens", "words", "tokenizedtext", "token", "word", "sentence", "text")
_SPAN_FIELDS = ("spans", "entities", "ents", "label", "labels", "annotations", "ner")
_NEVER_LABELS = (*TOKEN_FIELDS, "sents", "sentences", "relations", "comments", "history")
_SCALARS = frozenset({str, int, float, type(None)})
# Each tool, and the fields that only its exports have.
_TOOLS = {
    "Label Studio": ("annotationid", "leadtime"),
    "Prodigy": ("inputhash", "taskhash", "viewid"),
    "doccano": ("comments", "annotationapprover"),
}
# A field that each tool always writes.
_ALWAYS = {"Label Studio": "annotationid", "Prodigy": "answer", "doccano": "id"}


class KeyedFields(Fields):
    """A record's fields by their `header_key`. `given` has them as the file spells them."""

    def __init__(self, given: Fields) -> None:
        super().__init__(zip(map(header_key, given), given.values(), strict=True))
        self.given = given


def first_field(fields: Fields, names: Iterable[str], kind: Any = object) -> Any:
    for name in names:
        if (value := fields.get(name)) is not None and isinstance(value, kind):
            return value
    return None


def are_tags(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and _SCALARS.issuperset(map(type, value))


class FieldChoice:
    """What a file's first records show. Their keys are spelt as `header_key` does."""

    def __init__(self, source: Source, sample: Sequence[KeyedFields]) -> None:
        self.source, self.options = source, source.options
        self.keys = list(dict.fromkeys(key for fields in sample for key in fields))
        self.tool = _last_tool(self.keys, sample)
        self.label: str | None = None
        self._spellings = {header_key(name): name for fields in sample for name in fields.given}
        self._kinds: dict[str, str] = {}  # For each list: "spans", "entity tags", "tags" or "".
        self._empty: set[str] = set()
        self._drawn: set[str] = set()  # The spans that are spelt as Label Studio's own are.
        for fields in sample:
            self._note_lists(fields)
        self.text_fields, self.token_fields = self._text_fields(sample)
        self.label = next(iter(self._candidates(self.options.target)), None)

    def update(self, line: int, fields: Fields) -> None:
        """Take in a field that the first records did not have, or had only empty."""
        if self._note_lists(fields):
            label = next(iter(self._candidates(self.options.target)), None)
            if label != self.label and self.kind:
                raise self.source.error(
                    line,
                    f"has labels in {self._quote(label)}, but the records above it have them in "
                    f"{self._quote(self.label)}. Choose one with --column.",
                )
            self.label = label

    def report(self) -> None:
        words = [name for name in (*self.text_fields, *self.token_fields) if name in self.keys]
        chosen = [f"words in {self._quote(name)}" for name in words[:1]]
        if self.label:
            chosen.append(f"labels in {self._quote(self.label)}")
        others = [n for n, kind in self._kinds.items() if kind == "spans" and self._labels_spans]
        others = list(dict.fromkeys([*self._candidates(self.options.target), *others]))
        others = [self._quote(n) for n in others if n != self.label and self._kinds.get(n)]
        self.source.report_choice(", ".join(chosen), others, "fields")
        if self.tool:
            self.source.findings.detect("exported by", self.tool)

    def no_labels(self, line: int) -> TaskoovError:
        """Advice is given only where it would work."""
        found = f"no record has spans or tags for --task {self.options.task}"
        names = quote([self._spellings.get(key, key) for key in self.keys])
        if "pattern" in self.keys and "label" in self.keys:
            return self.source.error(
                line,
                "holds patterns for spaCy's entity ruler, not labelled text. Pass it to `taskoov "
                "train` with --names, beside a labelled file.",
            )
        if "paragraphs" in self.keys:
            return self.source.unknown_format(
                "it looks like spaCy v2's JSON, which `spacy convert` turns into a .spacy file"
            )
        if self.options.column is not None:
            return self.source.error(line, f"has no field {quote(self.options.column)}: {names}.")
        tasks = [task.name for task in TASKS.values() if self._candidates(task)]
        lists = [self._quote(name) for name, kind in self._kinds.items() if kind]
        if tasks or lists:
            advice = other_tasks_advice(tasks) or f"Name their field with --column: {lists[0]}?"
            return self.source.error(line, f"{found}; the fields are {names}. {advice}")
        return self.source.unknown_format(f"{found}; the fields are {names}")

    @property
    def kind(self) -> str:
        """What the labels' field has held so far: "spans", "entity tags", "tags" or nothing."""
        return self._kinds.get(self.label or "", "")

    @property
    def _labels_spans(self) -> bool:
        return self.options.target is not None and self.options.target.labels_spans

    def _quote(self, key: str | None) -> str:
        return quote(self._spellings.get(key or "", key))

    def _note_lists(self, fields: Fields) -> bool:
        """Note what the record's lists hold, and return whether any of that is new."""
        before = sum(map(bool, self._kinds.values())) + len(self._empty)
        for name, value in fields.items():
            if type(value) is list and not self._kinds.get(name) and name not in _NEVER_LABELS:
                if not value:
                    self._empty.add(name)
                    continue
                self._kinds[name] = self._kind(value, fields)
                if isinstance(value[0], dict) and any(k.endswith("labels") for k in value[0]):
                    self._drawn.add(name)
        return sum(map(bool, self._kinds.values())) + len(self._empty) > before

    def _kind(self, value: list[Any], fields: Fields) -> str:
        if any(map(is_span, value[:5])):
            return "spans"
        if not are_tags(value):
            return ""
        tags = [tag for tag in value[:1000] if tag is not None]
        if tags and sum(is_entity_tag(str(tag)) for tag in tags) * 2 >= len(tags):
            return "entity tags"
        # Beside a raw text, a list of names may be its categories.
        words = first_field(fields, TOKEN_FIELDS, list) or self.options.word_column
        spaced = len(value) == len((first_field(fields, TEXT_FIELDS, str) or "").split())
        return "tags" if (words and tags) or (spaced and (len(value) > 2 or "O" in value)) else ""

    def _candidates(self, task: Task | None) -> list[str]:
        """The fields that could hold the task's labels, the likeliest first."""
        if task is None:
            return []
        if self.options.column is not None:
            asked = header_key(str(self.options.column))
            return [asked] if asked in (*self._kinds, *self._empty, *self.keys) else []
        kinds, named = self._kinds, NAMES[task.name]
        spans = _ordered([name for name in kinds if kinds[name] == "spans"], _SPAN_FIELDS)
        tags = [name for name in named if kinds.get(name) == "tags"]
        empty = [name for name in (*_SPAN_FIELDS, *named) if name in self._empty - kinds.keys()]
        if task.has_features:
            return [name for name in tags if name in task.column_names.split()]
        if not task.labels_spans:
            return tags + spans + empty
        entity_tags = _ordered([name for name in kinds if kinds[name] == "entity tags"], named)
        # `tags` and `labels` may as well be parts of speech, but `ner_tags` may not.
        own = task.column_names.split()
        sure = [name for name in named if name in entity_tags or (name in tags and name in own)]
        unsure = tags + [n for n in kinds if kinds[n] == "tags" and task.name in n]
        ranked = spans + sure if self.tool else sure + spans
        return list(dict.fromkeys(self._tools_own(spans) + ranked + entity_tags + unsure + empty))

    def _tools_own(self, spans: list[str]) -> list[str]:
        """The tools export what was imported too, and their own field wins even if it is empty."""
        lists = [name for name in self.keys if name in self._kinds or name in self._empty]
        if self.tool == "Prodigy":
            return ["spans"]
        if self.tool == "Label Studio":
            drawn = [name for name in spans if name in self._drawn]
            return _ordered(drawn, ["label"]) or ["label"]
        if "id" in self.keys and "label" in lists and self._kinds.get("label", "spans") == "spans":
            other = "entities" in lists and not {"relations", "cats"}.isdisjoint(self.keys)
            # doccano writes its own fields after the imported ones.
            return [max("label", "entities", key=lists.index) if other else "label"]
        return ["entities"] if self.tool == "doccano" and "entities" in lists else []

    def _text_fields(self, sample: Sequence[Fields]) -> tuple[Sequence[str], Sequence[str]]:
        """The field that the spans quote, or else one with a usual name, or else the longest."""
        if self.options.word_column is not None:
            asked = [header_key(str(self.options.word_column))]
            return asked, asked
        quoting: Counter[str] = Counter()
        lengths: Counter[str] = Counter()
        for fields in sample:
            spans = [
                s for n in fields if self._kinds.get(n) == "spans" for s in _first_items(fields[n])
            ]
            quoted = list(filter(None, map(quoted_text, spans)))
            for name, text in fields.items():
                if isinstance(text, str):
                    quoting[name] += sum(text.startswith(q, start) for start, q in quoted)
                    lengths[name] += len(text) if " " in text or not text.isascii() else 0
        names = sorted(_ordered(list(+quoting), TEXT_FIELDS), key=lambda name: -quoting[name])[:1]
        names += TEXT_FIELDS
        has_spans = self.tool or "spans" in self._kinds.values()
        is_unnamed = set(self.keys).isdisjoint([*names, *TOKEN_FIELDS])
        if is_unnamed and (has_spans or self.options.task is None):
            names = [name for name, _ in (+lengths).most_common(1)]
        return names, TOKEN_FIELDS


def _last_tool(keys: Sequence[str], sample: Sequence[Fields]) -> str:
    """Data keeps one tool's fields on its way through the next, which adds its own after them."""
    tools = [tool for tool, own in _TOOLS.items() if not set(own).isdisjoint(keys)]
    if len(tools) > 1 or tools == ["doccano"]:
        tools = [tool for tool in tools if _ALWAYS[tool] in keys]
    owners = {key: tool for tool in tools for key in _TOOLS[tool]}
    fullest = max(sample, key=len, default={})
    return next((owners[key] for key in reversed([*keys, *fullest]) if key in owners), "")


def _first_items(value: Any) -> list[Any]:
    return value[:5] if isinstance(value, list) else []


def _ordered(names: list[str], preferred: Sequence[str]) -> list[str]:
    return [name for name in preferred if name in names] + [n for n in names if n not in preferred]
