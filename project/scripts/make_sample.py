"""Write the synthetic sample from the templates in sample/sentences.txt."""

import random
from collections.abc import Iterator

from scripts.corpora import PROJECT, SAMPLE

_DOCUMENTS = {"train": 90, "dev": 20, "test": 20}
_RAW_DOCUMENTS = 120
_NAMES_A_LABEL = 200
_WORDS = {
    "noun": "NOUN bridge ferry library market harbour clinic tunnel school factory warehouse "
    "stadium canal museum bakery garden workshop theatre railway mill pier depot reservoir "
    "orchard foundry lighthouse brewery hostel quarry laboratory kiosk tramway nursery",
    "role": "NOUN driver teacher chemist lawyer nurse surveyor baker pilot planner geologist "
    "welder translator courier biologist treasurer mechanic",
    "verb": "VERB opened bought sold visited closed repaired built leased painted praised "
    "designed funded rebuilt toured reviewed expanded found measured restored approved",
    "adj": "ADJ new small busy quiet costly modern famous crowded useful lively damaged narrow "
    "popular spacious temporary peaceful reliable shabby splendid late",
    "adv": "ADV quickly slowly sharply briefly calmly openly suddenly gladly rarely steadily "
    "proudly abruptly late often",
    "material": "NOUN steel brick stone glass timber iron granite copper marble slate oak clay "
    "bamboo bronze pine tin flint zinc chalk cedar basalt birch brass rope cork elm teak",
    "quality": "ADJ steep grand plain bleak vast tall drab sleek neat squat grim stark quaint damp "
    "crude frail gaunt lean prim snug stout trim dank bland lush sparse staid",
    "day": "PROPN Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
}
_OPENINGS = "Al Bren Cor Dal El Fen Gar Hol Is Jor Kel Lun Mar Nor Or Pel Quin Ros Sel Tor Ul Ves"
_MIDDLES = "a e i o an el in or ad em"
# Each kind of name has endings of its own, and some that all kinds share.
_ENDINGS = {"PER": "son ski ez ova", "ORG": "tex ix co gen", "LOC": "burg ford vik mouth"}
_SHARED_ENDINGS = "ra den lo va"
_WELL_KNOWN = {"PER": "Halvena", "ORG": "Norlex", "LOC": "Eastmere"}
_COMPANY_WORDS = ("Bank", "Foods", "Group", "Labs", "Motors")

Token = tuple[str, str, str]  # The word, its tag and its entity tag.


def sample_files() -> dict[str, str]:
    lines = (PROJECT / SAMPLE / "sentences.txt").read_text("utf-8").splitlines()
    templates, rng = [line for line in lines if not line.startswith("#")], random.Random(0)
    files, written = {}, set[str]()
    for split, count in _DOCUMENTS.items():
        blocks = []
        for number in range(count):
            sentences = [s for s in _document(templates, rng) if s not in written]
            written.update(sentences)
            blocks += [f"# newdoc id = {split}-{number}\n", *sentences]
        files[f"{split}.conllu"] = "".join(blocks)
    more = [s for _ in range(_RAW_DOCUMENTS) for s in _document(templates, rng) if s not in written]
    rows = [[line.split("\t") for line in sentence.split("\n") if line] for sentence in more]
    files["raw.txt"] = "".join(" ".join(row[1] for row in sentence) + "\n" for sentence in rows)
    names = {" ".join(_name(label, rng)) for label in _ENDINGS for _ in range(_NAMES_A_LABEL)}
    files["names.txt"] = "".join(f"{name}\n" for name in sorted(names))
    return files


def _document(templates: list[str], rng: random.Random) -> Iterator[str]:
    names = {slot: _name(slot[:3], rng) for slot in ("PER", "ORG", "LOC", "LOC2")}
    mentioned: set[str] = set()
    for template in rng.sample(templates, rng.randint(5, 9)):
        tokens = [
            token for slot in template.split() for token in _fill(slot, names, mentioned, rng)
        ]
        lines = []
        for i, (word, tag, entity) in enumerate(tokens, 1):
            space = "|SpaceAfter=No" if i < len(tokens) and tokens[i][1] == "PUNCT" else ""
            lines.append("\t".join([str(i), word, "_", tag, *"_____", f"NER={entity}{space}"]))
        yield "\n".join(lines) + "\n\n"


def _fill(
    slot: str, names: dict[str, list[str]], mentioned: set[str], rng: random.Random
) -> Iterator[Token]:
    key = rng.choice([*names] if slot == "{ANY}" else slot.strip("{}").split("|"))
    if key in names:
        # After its first mention a person goes by the last word, and a company by the first.
        words = names[key]
        words = words if key not in mentioned else words[-1:] if key == "PER" else words[:1]
        mentioned.add(key)
        yield from ((w, "PROPN", f"{'I' if i else 'B'}-{key[:3]}") for i, w in enumerate(words))
    elif key in _WORDS:
        tag, *words = _WORDS[key].split()
        yield rng.choice(words[: rng.randint(1, len(words))]), tag, "O"  # Later words are rarer.
    elif key == "num":
        yield str(rng.randint(2, 400)), "NUM", "O"
    else:
        word, tag = slot.split("/")
        yield word, tag, "O"


def _name(label: str, rng: random.Random) -> list[str]:
    def word(endings: str) -> str:
        return "".join(rng.choice(parts.split()) for parts in (_OPENINGS, _MIDDLES, endings))

    if rng.random() < 0.2:
        return [_WELL_KNOWN[label]]
    own = word(f"{_ENDINGS[label]} {_SHARED_ENDINGS}")
    if label == "LOC" or rng.random() < 0.3:
        return [own]
    return [word(_SHARED_ENDINGS), own] if label == "PER" else [own, rng.choice(_COMPANY_WORDS)]


if __name__ == "__main__":
    for file, text in sample_files().items():
        (PROJECT / SAMPLE / file).write_text(text, "utf-8", newline="\n")
