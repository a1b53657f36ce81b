"""Formats with a reader of their own, and those that only get a message."""

import gzip
import io
import json
import zipfile
from types import SimpleNamespace

import pytest
from corpus_formats import jsonl, workbook

from spacy_taskoov.corpora import limits
from spacy_taskoov.errors import TaskoovError

BOTH = "[Ana Ruiz]PER left [Porto]LOC"
NAMES = ["O", "B-PER", "I-PER", "B-LOC"]
ROW = {
    "tokens": ["Ana", "Ruiz", "left", "Porto"],
    "pos_tags": [0, 0, 1, 0],
    "ner_tags": [1, 2, 0, 3],
}
FEATURES = {
    "tokens": {"feature": {"dtype": "string", "_type": "Value"}, "_type": "List"},
    "pos_tags": {"feature": {"names": ["N", "V"], "_type": "ClassLabel"}, "_type": "List"},
    "ner_tags": [{"names": NAMES, "_type": "ClassLabel"}],
}


@pytest.mark.parametrize("kind", ["parquet", "stream", "file"])
def test_hugging_face_files_bring_their_label_names(read, kind):
    import pyarrow
    from pyarrow import ipc, parquet

    metadata = {"huggingface": json.dumps({"info": {"features": FEATURES}})}
    table = pyarrow.Table.from_pylist([ROW | {"image": b"\0"}], metadata=metadata)
    file = io.BytesIO()
    writers = {"parquet": parquet.ParquetWriter, "stream": ipc.new_stream, "file": ipc.new_file}
    with writers[kind](file, table.schema) as writer:
        writer.write_table(table)
    assert read(file.getvalue()) == [BOTH]
    assert read(file.getvalue(), "pos") == ["Ana/N Ruiz/N left/V Porto/N"]
    with pytest.raises(TaskoovError, match="data: .* damaged"):
        read(file.getvalue()[:200])


def test_a_dataset_object_is_read_through_its_arrow_batches(read):
    import pyarrow

    dataset = SimpleNamespace(
        features=SimpleNamespace(to_dict=lambda: FEATURES),
        with_format=lambda name: dataset,
        iter=lambda rows: [pyarrow.Table.from_pylist([ROW])],
    )
    assert read(dataset) == [BOTH]


def test_label_names_may_come_from_a_dataset_info(read, save):
    info = save(json.dumps({"features": FEATURES}), "dataset_info.json")
    assert read(jsonl(ROW), labels=info) == [BOTH]
    assert read(jsonl(ROW), "pos", labels=str(info)) == ["Ana/N Ruiz/N left/V Porto/N"]


WEBANNO = """\
#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|coarseValue|PosValue
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value
#T_RL=webanno.custom.Link|kind|BT_de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity

#Text=🙂 Ana Ruiz, a_b
1-1\t0-2\t🙂\t*\tSYM\t_\t_\t_\t_
1-2\t3-6\tAna\t*\tN\t*[1]|*[2]\tPER[1]|FIRST[2]\t_\t_
1-3\t7-11\tRuiz\t*\tN\t*[1]\tPER[1]\t_\t_
1-4\t11-12\t,\t*\tP\t_\t_\t_\t_
1-5\t13-16\ta\\_b\t*\tN\t*\tMY\\_TYPE\t_\t_

#Text=Portos and Kim
2-1\t17-23\tPortos\t*\tN\t_\t_\t_\t_
2-1.1\t17-22\tPorto\t_\t_\t*\tLOC\t_\t_
2-2\t24-27\tand\t*\tC\t_\t_\t_\t_
2-3\t28-31\tKim\t*\tN\t*\t*\t_\t_
"""


def test_webanno(read, records):
    assert read(WEBANNO) == ["🙂 [Ana Ruiz]PER , [a_b]MY_TYPE", "?Portos and ?Kim"]
    assert read(WEBANNO, "pos")[1] == "Portos/N and/C Kim/N"
    assert [record.text for record in records(WEBANNO, None)] == [
        "🙂 Ana Ruiz, a_b",
        "Portos and Kim",
    ]


def test_pubtator(read, findings):
    content = (
        "7|t|Ana Ruiz left\n7|a|Porto\n7\t0\t8\tAna Ruiz\tPER\tD1\n7\t14\t19\tPorto\tLOC\n"
        "7\tCID\tD1\tD2\n\n8|t|no one\n8|a|\n"
    )
    assert read(content) == [BOTH, "no one"]
    assert findings.counts["Relations, left out"] == 1


def test_hipe_marks_sentences_and_spaces_in_a_column(records, findings):
    rows = (
        "Ana B-pers B-org _\nleft O O NoSpaceAfter\n. O O EndOfLine|EndOfSentence\nKim B-pers O _\n"
    )
    header = "TOKEN\tNE-COARSE-LIT\tNE-COARSE-METO\tMISC\n# hipe2022:document_id = d1\n"
    first, second = records(header + rows.replace(" ", "\t"))
    assert (first.words, first.spaces) == (["Ana", "left", "."], [True, False, True])
    assert (second.entities, second.document_id, second.lines) == ([(0, 1, "pers")], "d1", [6])
    assert "'NE-COARSE-METO' (read:" in "".join(findings.lines())


def test_the_spans_of_a_docbin(read, nlp):
    from spacy.tokens import DocBin, Span

    doc = nlp("Ana Ruiz left Porto")
    doc.spans["sc"] = [Span(doc, 3, 4, "LOC"), Span(doc, 0, 2, "PER"), Span(doc, 0, 1, "X")]
    doc.spans["other"] = [Span(doc, 2, 3, "V")]
    content = DocBin(docs=[doc]).to_bytes()
    assert read(content) == [BOTH]
    assert read(content, column="other") == ["Ana Ruiz [left]V Porto"]


@pytest.mark.parametrize("separator", "\t ")
def test_an_entity_goes_on_across_a_token_that_is_a_space(read, separator):
    content = "Ana|B-PER\n |I-PER\nRuiz|I-PER\n |O\nleft|O\nPorto|B-LOC\n"
    assert read(content.replace("|", separator)) == [BOTH]


def test_conllu_has_marks_for_no_entity_and_no_features(read):
    assert read("# global.columns = ID FORM NE\n1\tAna\tB-PER\n2\tleft\t*\n") == ["[Ana]PER left"]
    numbered = "# global.columns = FORM NE\nAna 1:PER\nRuiz 1\nleft *\nPorto 2:LOC\n"
    assert read(numbered) == [BOTH]
    content = "1\tWe\t_\tPRON\t_\tCase=Nom\t0\troot\t_\t_\n2\t.\t_\tPUNCT\t_\t_\t1\tpunct\t_\t_\n"
    assert read(content, "pos", column="FEATS") == ["We/Case=Nom ./_"]


@pytest.mark.parametrize("name", ["OTHER", "Rest"])
def test_another_name_for_o_has_to_be_given(read, name):
    content = "word,tag\nAna,PER\n" + f"so,{name}\n" * 9
    with pytest.raises(TaskoovError, match=f"--outside {name}"):
        read(content)
    assert read(content, outside=name) == ["[Ana]PER" + " so" * 9]
    assert read(content, outside="O")[0].endswith(f"so]{name}")


def test_a_header_does_not_make_words_of_ids(read):
    with pytest.raises(TaskoovError, match="no column of words"):
        read("sentence_id,tag\n" + "1,B-PER\n1,O\n" * 4 + "2,O\n" * 6)


@pytest.mark.parametrize("task", ["ner", "pos"])
@pytest.mark.parametrize(
    "content",
    [
        jsonl(
            {"content": "Ana left", "annotation": [{"label": ["PER"], "points": [{"start": 0}]}]}
        ),
        jsonl({"doc_key": "a", "sentences": [["Ana", "left"]], "ner": [[[0, 0, "PER"]]]}),
        jsonl([{"id": 0, "paragraphs": [{"raw": "Ana", "sentences": [{"tokens": []}]}]}]),
        "nlu:\n- intent: go\n  examples: |\n    - [Ana](PER) left\n",
        "<PER>Ana</PER> left us early\nWe met <PER>Kim</PER> there\n",
        "Ana left us early today.\nWe met Kim there.\nIt was late, and so we all went home.\n",
    ],
    ids=["dataturks", "dygie", "spacy2", "rasa", "inline", "plain"],
)
def test_other_formats_get_the_list_of_ours_and_no_flag(read, content, task):
    with pytest.raises(TaskoovError, match="not in a format.* conllu, .* Docs in Python") as error:
        read(content, task)
    assert not any(flag in str(error.value) for flag in ("column ", "--format", "--labels"))
    assert ("spacy convert" in str(error.value)) == (b"paragraphs" in str(content).encode())


def test_ruler_patterns_are_pointed_to_names(read):
    with pytest.raises(TaskoovError, match="--names"):
        read(jsonl({"label": "PER", "pattern": [{"lower": "ana"}]}, {"label": "A", "pattern": "b"}))


@pytest.mark.parametrize(
    "cells", [b"<c/>" * 1_000_000, b'<c r="XFD1"/></row><row>' * 1_000], ids=["many", "far right"]
)
def test_a_small_workbook_with_millions_of_cells_is_refused(read, cells):
    file = io.BytesIO()
    plain = zipfile.ZipFile(io.BytesIO(workbook([["word", "tag"]])))
    with plain, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in plain.namelist():
            archive.writestr(name, plain.read(name).replace(b"</row>", cells + b"</row>"))
    with pytest.raises(TaskoovError, match="more cells than the limit"):
        read(file.getvalue())


@pytest.mark.parametrize(
    ("start", "message"),
    [(b'{"text": "a", "x": [', "lists and objects"), (b"[[", "lists and")]
    + [(b'[{"text": "a"},', "empty records")],
)
def test_json_that_is_all_empty_lists_is_refused(read, monkeypatch, start, message):
    monkeypatch.setattr(limits, "JSON_CONTAINERS", 1_000)
    monkeypatch.setattr(limits, "EMPTY_RECORDS", 1_000)
    monkeypatch.setattr("spacy_taskoov.corpora.files.source._CHUNK", 5_000)
    with pytest.raises(TaskoovError, match=message):
        read(gzip.compress(start + b"[]," * 10_000))
