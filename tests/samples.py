"""Small seeded corpora of invented sentences, and tiny pipelines trained on them.

Names are made of random syllables, so those of one seed are mostly unseen in another.
"""

import random
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pytest
import safetensors.numpy
import spacy
import tokenizers
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch

from spacy_taskoov.cli import main

TINY_MODEL = {
    "dropout": 0.1,
    "embed": {
        "word_width": 12,
        "char_width": 6,
        "char_filters": 6,
        "ngram_width": 8,
        "usage_width": 4,
    },
    "encoder": {"width": 16},
    "oov": {"width": 8},
}
FACTORIES = {"ner": "taskoov_ner", "tagger": "taskoov_tagger"}

TEMPLATES = (
    "PER visited LOC .",
    "PER joined ORG in YEAR .",
    "ORG reported profits .",
    "we met PER in LOC .",
    "they sold the NOUN to ORG .",
    "PER VERB a NOUN near LOC .",
    "the NOUN left LOC .",
    "we VERB the NOUN .",
    "PER left .",
)
DRUG_TEMPLATES = ("they took DRUG daily .", "a dose of DRUG helped .", "we VERB the NOUN .")

_SYLLABLES = ("ba", "del", "fi", "gor", "hal", "ka", "lo", "mi", "nor", "pe", "ren", "tu", "vik")
_TAGS = {
    ("VERB", "VBD"): "visited joined reported met sold left took helped",
    ("ADP", "IN"): "in to near of",
    ("PRON", "PRP"): "we they",
    ("DET", "DT"): "the a",
    ("NOUN", "NN"): "profits dose",
    ("ADV", "RB"): "daily",
    ("PUNCT", "."): ".",
}
_FIXED = {word: tags for tags, words in _TAGS.items() for word in words.split()}


class Row(NamedTuple):
    word: str
    upos: str
    xpos: str
    iob: str


def sentences(count, seed=0, templates=TEMPLATES):
    """Lists of Rows."""
    rng = random.Random(seed)
    slots = [rng.choice(templates).split() for _ in range(count)]
    return [[row for slot in sentence for row in _fill(slot, rng)] for sentence in slots]


def documents(count, seed=0, per_doc=1, templates=TEMPLATES):
    """`count` sentences, in lists of `per_doc`."""
    return list(minibatch(sentences(count, seed, templates), per_doc))


def texts(count, seed=0, per_doc=1):
    return [" ".join(r.word for s in doc for r in s) for doc in documents(count, seed, per_doc)]


def gold_docs(vocab, count, seed=0, per_doc=1, templates=TEMPLATES):
    """Docs with sentences, `ents`, UPOS in `pos_` and Penn-style tags in `tag_`."""
    docs = []
    for document in documents(count, seed, per_doc, templates):
        words, upos, xpos, iob = map(list, zip(*(r for s in document for r in s), strict=True))
        starts = [place == 0 for sentence in document for place in range(len(sentence))]
        docs.append(Doc(vocab, words, tags=xpos, pos=upos, ents=iob, sent_starts=starts))
    return docs


def examples(nlp, count, seed=0, per_doc=1, templates=TEMPLATES):
    golds = gold_docs(nlp.vocab, count, seed, per_doc, templates)
    return [Example(Doc(nlp.vocab, [token.text for token in gold]), gold) for gold in golds]


def write_conll(path, count, seed=0, per_doc=1):
    """Word, Penn-style tag and IOB2 entity tag, with `-DOCSTART-` lines if `per_doc` is over 1."""
    lines = []
    for document in documents(count, seed, per_doc):
        lines += ["-DOCSTART-\t-X-\tO", ""] if per_doc > 1 else []
        for sentence in document:
            lines += [*(f"{row.word}\t{row.xpos}\t{row.iob}" for row in sentence), ""]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def write_conllu(path, count, seed=0, per_doc=1):
    """UPOS, XPOS, and entities in MISC, with `# newdoc` lines if `per_doc` is over 1."""
    lines = []
    for document in documents(count, seed, per_doc):
        lines += ["# newdoc"] if per_doc > 1 else []
        for sentence in document:
            for number, (word, upos, xpos, iob) in enumerate(sentence, 1):
                lines.append(f"{number}\t{word}\t_\t{upos}\t{xpos}\t_\t_\t_\t_\tNER={iob}")
            lines.append("")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def write_encoder(folder):
    """The two files that `pieces` reads of a pretrained model, with random vectors."""
    pieces = ["[UNK]", *_FIXED, *_SYLLABLES, *(f"##{end}" for end in (*_SYLLABLES, "ed", "ment"))]
    ids = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.normalizer = tokenizers.normalizers.Lowercase()
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    folder.mkdir()
    tokenizer.save(str(folder / "tokenizer.json"))
    table = np.random.default_rng(0).normal(size=(len(pieces), 8)).astype(np.float32)
    safetensors.numpy.save_file({"word_embeddings.weight": table}, folder / "model.safetensors")
    return folder


def tiny_overrides(name):
    """Dotted settings that make the component "ner" or "tagger" train in a second or two."""
    sizes = spacy.util.dict_to_dot(
        {"model": TINY_MODEL, "patience": 1, "rate_scale": 20.0, "weight_decay": 0.1}
    )
    own = {f"components.{name}.{key}": value for key, value in sizes.items()}
    return {**own, "training.eval_frequency": 10, "training.max_steps": 40}


def tiny_flags(name):
    """`tiny_overrides` for a command line."""
    return [
        text for key, value in tiny_overrides(name).items() for text in (f"--{key}", str(value))
    ]


def untrained(*names, **settings):
    """An English pipeline with a tiny "ner", "tagger" or both."""
    nlp = spacy.blank("en")
    for name in names:
        config = {"model": TINY_MODEL, "rate_scale": 20.0, "weight_decay": 0.1, **settings}
        nlp.add_pipe(FACTORIES[name], name=name, config=config)
    return nlp


def trained(*names, steps=60, seed=0, **settings):
    """`untrained`, after a hand-written loop over the teacher's stage."""
    fix_random_seed(seed)
    nlp = untrained(*names, **settings)
    data = examples(nlp, 300, per_doc=2)
    nlp.initialize(lambda: data)
    update(nlp, data, steps)
    return nlp


def update(nlp, data, steps, size=8):
    rng, optimizer, losses = random.Random(0), nlp.create_optimizer(), {}
    for _ in range(steps):
        nlp.update(rng.sample(data, min(size, len(data))), sgd=optimizer, losses=losses)
    return losses


def annotations(doc):
    """What the labellers wrote, but for the scores."""
    entities = [(span.start, span.end, span.label_) for span in doc.ents]
    return entities, [(token.tag_, token.pos_) for token in doc]


def taskoov(*arguments):
    """Run our command in this process. It gives the exit code, which is a message on an error."""
    with patch("sys.argv", ["taskoov", *map(str, arguments)]), pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code


def _fill(slot, rng):
    def invented(syllables):
        return "".join(rng.choices(_SYLLABLES, k=syllables))

    if slot in _FIXED:
        return [Row(slot, *_FIXED[slot], "O")]
    if slot == "YEAR":
        return [Row(str(rng.randint(1950, 2030)), "NUM", "CD", "O")]
    if slot == "NOUN":
        return [Row(invented(2) + "ment", "NOUN", "NN", "O")]
    if slot == "VERB":
        return [Row(invented(2) + "ed", "VERB", "VBD", "O")]
    words = [invented(3).title() for _ in range(rng.randint(1, 2) if slot == "PER" else 1)]
    if slot == "ORG" and rng.random() < 0.5:
        words.append(rng.choice(["Bank", "Group"]))
    return [
        Row(word, "PROPN", "NNP", f"{'I' if i else 'B'}-{slot}") for i, word in enumerate(words)
    ]
