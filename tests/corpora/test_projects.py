"""Whole projects and datasets, and what each tool means by the files that it writes."""

import json

import pyarrow
import pytest
from corpus_formats import jsonl
from pyarrow import ipc, parquet

from spacy_taskoov.errors import TaskoovError

ENTITIES = "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|value"
POS = "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue|coarseValue"
TEXT, ANA, MAY = "Ana left in May", [0, 3, "PER"], [12, 15, "PER"]
ONLY_ANA = ["[Ana]PER left in May"]


def webanno(layers, *rows):
    """Each row is a word and its cells, between spaces."""
    lines, start = ["#FORMAT=WebAnno TSV 3.3", *layers, ""], 0
    for number, (word, *cells) in enumerate(map(str.split, rows), 1):
        lines.append("\t".join([f"1-{number}", f"{start}-{start + len(word)}", word, *cells, ""]))
        start += len(word) + 1
    return "\n".join(lines)


def test_an_inception_backup_gives_what_was_curated_or_else_annotated(read, save, tmp_path):
    for name, content in {
        "exportedproject.json": "{}",
        "source/a.txt": "Ana May",
        "annotation/a.txt/INITIAL_CAS.tsv": webanno([], "Ana", "May"),
        "annotation/a.txt/one.tsv": webanno([ENTITIES], "Ana PER", "May PER"),
        "curation/a.txt/CURATION_USER.tsv": webanno([ENTITIES], "Ana PER", "May _"),
        "annotation/b.txt/INITIAL_CAS.tsv": webanno([], "Oda", "came"),
        "annotation/c.txt/one.tsv": webanno([ENTITIES], "Kim PER", "came _"),
    }.items():
        save(content, f"backup/{name}")
    assert read(tmp_path) == ["[Kim]PER came", "[Ana]PER May"]


def test_one_layer_serves_all_files_in_any_order(read, save, tmp_path):
    opinion = "#T_SP=webanno.custom.Opinion|polarity"
    first = save(webanno([opinion], "we _", "hate bad"), "a.tsv")
    second = save(webanno([opinion, ENTITIES], "Ana _ PER", "loves good _"), "b.tsv")
    assert read(tmp_path) == read([first, second]) == ["we hate", "[Ana]PER loves"]


def test_webanno_tokens_tags_and_features(read, records):
    assert read(webanno([ENTITIES], r"a\-b _", "Ana PER")) == [r"a\-b [Ana]PER"]
    assert read(webanno([POS], "Ana * PROPN", "left * VERB"), "pos") == ["Ana/PROPN left/VERB"]
    layers = ["#T_SP=de.tudarmstadt.MorphologicalFeatures|case|value", POS]
    content = webanno(layers, r"Ana Nom Case=Nom\|Number=Sing NE PROPN", ". _ _ P PUNCT")
    labels = [entity.label for entity in records(content, "morph")[0].entities]
    assert labels == ["Case=Nom|Number=Sing|POS=PROPN", "POS=PUNCT"]


def prodigy(*spans, **fields):
    return {"text": TEXT, **fields, "spans": spans, "_input_hash": 1, "answer": "accept"}


def doccano(*spans, **fields):
    return {"id": 1, "text": TEXT, **fields, "label": spans, "Comments": []}


def test_a_review_replaces_what_it_reviewed(read):
    review = prodigy(ANA, _view_id="review", versions=[prodigy(ANA, MAY)], view_id="ner_manual")
    assert read(jsonl(prodigy(ANA, MAY), review, prodigy(ANA))) == ONLY_ANA


def test_the_last_tool_that_a_file_passed_through_counts(read):
    drawn = [{"start": 12, "end": 15, "labels": ["PER"]}]
    assert read(jsonl(prodigy(ANA, lead_time=3.5))) == ONLY_ANA
    assert read(jsonl(prodigy(ANA, label=drawn, annotation_id=4, lead_time=3.5))) == ONLY_ANA
    assert read(jsonl(doccano(ANA, spans=[MAY], _input_hash=1, answer="reject"))) == ONLY_ANA


@pytest.mark.parametrize(
    ("uploader", "noted", "expected"),
    [
        ("owner", {"predicted": "0-3:PER 12-15:PER"}, "[Ana]PER [left]ACT in May"),
        ("admin", {}, "[Ana]PER [left]ACT in May"),
        ("owner", {}, "[Ana]PER ?left in ?May"),
    ],
)
def test_our_predictions_are_not_gold_beside_a_members_work(read, save, uploader, noted, expected):
    ours = {"predicted_by": "taskoov", **noted}
    uploaded = save(jsonl(doccano(ANA, MAY, **ours)), f"export/{uploader}.jsonl")
    save(jsonl(doccano(**ours)), "export/idle.jsonl")
    assert read(uploaded.parent) == ["[Ana]PER left in [May]PER"]
    save(jsonl(doccano(ANA, [4, 8, "ACT"], **ours)), "export/member.jsonl")
    assert read(uploaded.parent) == [expected]


@pytest.mark.parametrize("pattern", ["data/{}-00000-of-00001.jsonl", "my_train_data/{}/part.jsonl"])
def test_each_split_of_a_dataset_serves_its_own_use(read, save, findings, tmp_path, pattern):
    for split in ("train", "validation", "test"):
        save(jsonl({"tokens": [split], "ner_tags": ["O"]}), pattern.format(split))
    assert read(tmp_path) == ["train"] and findings.has_dev_split
    assert read(tmp_path, split="dev") + read(tmp_path, split="test") == ["validation", "test"]


def test_a_dataset_dict_in_python_gives_its_splits_too(read):
    class Split:
        """As much of `datasets.Dataset` as the reader uses."""

        features = None

        def __init__(self, word):
            self.table = pyarrow.table({"tokens": [[word]], "ner_tags": [["O"]]})

        def with_format(self, _):
            return self

        def iter(self, _):
            return [self.table]

    class Splits(dict):
        with_format = None

    data = Splits({name: Split(name) for name in ("test", "train")})
    assert read(data) + read(data, split="test") == ["train", "test"]


def test_documents_about_trains_and_tests_are_no_splits(read, save, tmp_path):
    for name in ("train_crash", "drug_test", "fire", "flood"):
        save(f"{name} O", name)
    assert len(read(tmp_path)) == 4


def test_a_saved_dataset_is_the_files_that_its_state_names(read, save, tmp_path):
    table = pyarrow.table({"tokens": [["Ana"]], "ner_tags": [["B-PER"]]})
    for name in ("data-0.arrow", "cache-1.arrow"):
        with ipc.new_stream(tmp_path / name, table.schema) as writer:
            writer.write(table)
    save(json.dumps({"_data_files": [{"filename": "data-0.arrow"}]}), "state.json")
    assert read(tmp_path) == ["[Ana]PER"]


def test_the_labels_of_a_datasets_spans_have_its_names(read, tmp_path):
    label = {"_type": "ClassLabel", "names": ["LOC", "PER"]}
    features = {"spans": {"_type": "List", "feature": {"label": label}}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    columns = {"text": [TEXT], "spans": [[{"start": 0, "end": 3, "label": 1}]]}
    parquet.write_table(pyarrow.table(columns, metadata=metadata), tmp_path / "data")
    assert read(tmp_path / "data") == ONLY_ANA


def test_an_events_trigger_is_no_entity(read, save):
    save(TEXT, "a.txt")
    notes = save("T1\tPER 0 3\tAna\nT2\tLeave 4 8\tleft\nE1\tLeave:T2 Who:T1\n", "a.ann")
    assert read(notes) == ONLY_ANA
    assert read(notes, column="events") == ["Ana [left]Leave in May"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Ana -X- _ B-First Name\nleft -X- _ O\n", ["[Ana]First Name left"]),
        ("## a\t<Ana:PER> left\nAna\tB-PER\n\n## b\tOK\nno\tO\n", ["[Ana]PER", "no"]),
        (
            "Ana,I-PER\nleft,O\n,O\nKim,I-PER\n,O\nOda,I-PER\n\n",
            ["[Ana]PER left", "[Kim]PER", "[Oda]PER"],
        ),
        (
            "1\tAna\t_\t_\t_\t_\t0\t_\t_\tChunk=B|NE=B-PER\n2\tleft\t_\t_\t_\t_\t1\t_\t_\tChunk=B\n",
            ["[Ana]PER left"],
        ),
    ],
    ids=range(4),
)
def test_token_files_as_tools_write_them(read, content, expected):
    assert read(content) == expected


def test_a_stray_word_after_a_tag_makes_no_new_label(read):
    with pytest.raises(TaskoovError, match="line 3"):
        read("Ana B-PER\nleft O\nKim B-PER check\nus O\n")


def test_a_column_of_texts_may_have_any_name(records):
    content = "id,stars, Review Text \n1,5,Ana served us in old Porto.\n"
    content += '2,1,"We waited, and left.\nBad."'
    found = records(content, None)
    assert [r.text for r in found] == [
        "Ana served us in old Porto.",
        "We waited, and left.\nBad.",
    ]
    assert found[0].extra == {"id": "1", "stars": "5"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Ana B-PER\nleft _\n", "line 2: has blank tags and no O"),
        (jsonl({"text": TEXT, "spans": [ANA]}, {"text": "left"}), "line 2: has a record with no"),
    ],
    ids=range(2),
)
def test_scored_data_has_to_say_what_its_blanks_mean(read, content, cause):
    with pytest.raises(TaskoovError, match=f"{cause}.*--blanks outside"):
        read(content, split="dev")
    assert "?" not in "".join(read(content, split="dev", blanks="outside"))
    assert read(content, split="dev", blanks="missing") == read(content)
