"""An invented inflected language, in which a noun's endings give its number and case."""

import random

import samples
from spacy.tokens import Doc

_NUMBERS = {"Sing": "", "Plur": "ek"}
_CASES = {"Nom": "", "Acc": "ut", "Ine": "ban", "Dat": "nak"}
_TENSES = {"Past": "ott", "Pres": "ik"}


def sentences(count, seed=0):
    """Lists of (word, UPOS, FEATS). Stems are random, so those of another seed are mostly new."""
    rng = random.Random(seed)

    def stem():
        return "".join(rng.choices(["ba", "de", "fi", "go", "ka", "lo", "mi", "re", "so"], k=3))

    def noun(case):
        number = rng.choice([*_NUMBERS])
        return stem() + _NUMBERS[number] + _CASES[case], "NOUN", f"Case={case}|Number={number}"

    def sentence():
        tense = rng.choice([*_TENSES])
        verb = stem() + _TENSES[tense], "VERB", f"Tense={tense}"
        adverb = [rng.choice([("ma", "ADV", "_"), ("hol", "ADV", "PronType=Int,Rel")])]
        return [noun("Nom"), verb, noun(rng.choice([*_CASES])), *adverb, (".", "PUNCT", "_")]

    return [sentence() for _ in range(count)]


def gold_docs(vocab, count, seed=0):
    columns = (map(list, zip(*rows, strict=True)) for rows in sentences(count, seed))
    return [Doc(vocab, words, pos=pos, morphs=morphs) for words, pos, morphs in columns]


def conllu(rows):
    """The text of a file that holds these sentences."""
    blocks = (
        "".join(
            f"{i}\t{w}\t_\t{pos}\t_\t{feats}\t_\t_\t_\t_\n"
            for i, (w, pos, feats) in enumerate(s, 1)
        )
        for s in rows
    )
    return "\n".join(blocks) + "\n"


def write_conllu(path, count, seed=0):
    path.write_text(conllu(sentences(count, seed)), "utf-8")
    return path


def tiny_flags():
    return [*samples.tiny_flags("morphologizer"), "--training.max_steps", 80]
