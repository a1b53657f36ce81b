"""What is checked before training: the labels, and whether the tokenizer fits the tokens."""

import re

import pytest
import samples
import spacy
from corpus_formats import jsonl

from spacy_taskoov.corpora import ReadOptions, read_docs
from spacy_taskoov.corpora.align.tokenizers import choose_tokenizer, tokenizer_notes
from spacy_taskoov.corpora.checks.faults import check_data
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.tasks import get_task

CHINESE = "李明 B-PER\n去 O\n了 O\n北京 B-LOC\n的 O\nIBM B-ORG\n。 O\n"


@pytest.fixture
def gold(save, nlp, findings):
    def gold(content, task="ner", nlp=nlp):
        options = ReadOptions(task)
        return list(read_docs(save(content), nlp, options, by_sentence=True, findings=findings))

    return gold


def test_tags_on_an_entity_export_are_refused(gold):
    docs = gold(jsonl({"text": "Ana left us early", "label": [[0, 3, "PER"]]}), "pos")
    with pytest.raises(TaskoovError, match="Only 25% .* --task ner"):
        check_data(docs, None, "pos")


def test_one_tag_for_every_token_is_refused(gold):
    with pytest.raises(TaskoovError, match="the label 'X'.* --column"):
        check_data(gold("Ana X\nleft X\n", "pos"), None, "pos")


@pytest.mark.parametrize(("label", "warnings"), [("STREET", 1), ("OTHER", 2)])
def test_a_type_may_cover_most_tokens(gold, label, warnings):
    docs = gold(f"9 B-NUMBER\nOld B-{label}\n" + f"Mill I-{label}\n" * 8)
    assert len(check_data(docs, None, "ner")) == warnings


def test_a_bare_tag_may_cover_most_of_an_address(read):
    assert read("9 number\n" * 4 + "Mill street\n" * 6, column=2)[0].endswith("Mill]street")
    with pytest.raises(TaskoovError, match="--outside word"):
        read("Ana name\n" + "so word\n" * 9, column=2)


def test_labels_that_share_a_part_are_no_misspellings(gold):
    content = "a B-PER.NAM\nb B-PER.NOM\nc B-GPE.NAM\nd B-PRE.NAM\n"
    [warning] = [w for w in check_data(gold(content), None, "ner") if "misspelling" in w]
    assert "'PRE.NAM'" in warning


def test_raw_text_with_no_spaces_keeps_its_entities(read):
    content = jsonl({"text": "山田は2020年に東京へ。", "label": [[0, 2, "PER"], [9, 11, "LOC"]]})
    assert read(content) == ["[山 田]PER は 2020 年 に [東 京]LOC へ 。"]


def test_the_chosen_tokenizer_cuts_raw_text_and_gold_words_alike(gold):
    tokenizer = choose_tokenizer(gold(CHINESE), "xx", get_task("ner"))
    nlp = spacy.blank("xx", config={"nlp": {"tokenizer": tokenizer}})
    [doc] = gold(CHINESE, nlp=nlp)
    assert [token.text for token in nlp("李明去了北京的IBM。")] == [token.text for token in doc]
    assert [(e.start, e.end) for e in doc.ents] == [(0, 2), (4, 6), (7, 8)]
    assert len(nlp("北京.中国")) == 5
    assert choose_tokenizer(gold("Ana B-PER\nleft O\n"), "xx", get_task("ner")) is None


@pytest.mark.parametrize(
    ("content", "task", "message"),
    [
        ("李明 N\n去 V\n北京 N\n", "pos", "100% of the tokens.*segmenter"),
        (jsonl({"text": "Anas car", "label": [[0, 3, "PER"]]}), "ner", "--misaligned expand"),
        (
            jsonl({"text": "Anas car", "tokens": ["Ana", "s", "car"], "spans": [[0, 3, "PER"]]}),
            "ner",
            "100% of the entities, such as 'Ana'",
        ),
    ],
    ids=range(3),
)
def test_a_tokenizer_that_misses_many_labels_is_warned_of(
    gold, nlp, findings, content, task, message
):
    [note] = tokenizer_notes(gold(content, task), nlp, get_task(task), findings)
    assert re.search(message, note)


def test_a_model_trained_on_characters_finds_names_in_raw_text(save, tmp_path):
    names = [a + b for a in "李王张刘陈" for b in "明芳伟娜强敏"]
    rows = (f"我 O\n见 O\n{a} B-PER\n{b} I-PER\n了 O\n。 O\n\n" for a, b in names)
    path = save("".join(rows))
    assert (
        samples.taskoov(
            "train", path, "--task", "ner", "-o", tmp_path / "out", *samples.tiny_flags("ner")
        )
        == 0
    )
    nlp = spacy.load(tmp_path / "out" / "model-best")
    assert [entity.text for entity in nlp("我见王芳了。").ents] == ["王芳"]
