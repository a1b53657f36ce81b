import csv
import datetime
import io

import pytest
from corpus_formats import workbook

from spacy_taskoov.corpora import ReadOptions
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.reading import read_source
from spacy_taskoov.errors import TaskoovError

SHEET = [
    ["Labelled in March"],
    [],
    ["SENTENCE #", "word", "POS", "Tag"],
    ["Sentence: 1", "NA", "NNP", "B-ORG"],
    ["", "null", "NN", "O"],
    ["", "007", "CD", "O"],
    ["Sentence: 2", '"', "``", "O"],
    ["", "=)", "SYM", "O"],
    ["", ",", ",", "O"],
    ["", "Oda", "NNP", "B-PER"],
]
EXPECTED = ["[NA]ORG null 007", '" =) , [Oda]PER']


def delimited(rows, separator=",", **dialect):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, **dialect).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_cells_stay_text_and_ids_carry_down(read, separator, quoting):
    assert read(delimited(SHEET, separator, quoting=quoting)) == EXPECTED


def test_a_markdown_fence_is_no_row(read, records):
    assert read(f"```csv\n{delimited(SHEET)}```\n") == EXPECTED
    assert [r.text for r in records("```\ntext,id\nOda left us.,1\n```", None)] == ["Oda left us."]


def test_a_bad_row_of_a_workbook_does_not_end_it_for_tagging(save, findings):
    rows = [["id", "text"], [1, "Oda left."], [2, "Kim stayed.", "stray"], [3, "Ana came."]]
    faults = []
    source = Source(save(workbook(rows)), ReadOptions(None), findings, on_fault=faults.append)
    assert [record.text for record in read_source(source)] == ["Oda left.", "Ana came."]
    assert len(faults) == 1


def test_a_workbook_is_read_like_its_csv(read):
    assert read(workbook(SHEET)) == EXPECTED
    assert read(workbook(SHEET), "pos")[0] == "NA/NNP null/NN 007/CD"


def test_a_quote_or_comma_that_a_script_left_bare_is_a_token(read):
    assert read('id,word,tag\n1,",O\n1,Oda,B-PER\n1,,,O\n1,",O\n') == ['" [Oda]PER , "']


def test_a_quote_that_is_never_closed_is_refused(read):
    with pytest.raises(TaskoovError, match="line 2: a quoted cell is not closed"):
        read('word,tag\nOda,"B-PER\nleft,O\n')


def test_with_no_header_blank_rows_end_sentences(read):
    assert read("Oda,B-PER\nleft,O\n,\nKim,B-PER\n") == ["[Oda]PER left", "[Kim]PER"]


def test_document_ids_group_sentences(records):
    found = records("doc_id,sent_id,token,ner\na,1,Oda,B-PER\na,2,left,O\nb,1,Kim,B-PER\n")
    expected = [("a", "1", True), ("a", "2", False), ("b", "1", True)]
    assert [(r.document_id, r.id, r.starts_document) for r in found] == expected


def test_columns_can_be_named(read):
    content = "ord;mine;yours\nOda;B-PER;O\nPorto;O;B-LOC\n"
    assert read(content, word_column="ord", column="yours") == ["Oda [Porto]LOC"]


def test_cells_that_became_values_are_text_again_or_listed(read, findings):
    rows = [["word", "tag"], [12, "O"], [1.5, "O"], [True, "O"], [datetime.date(2020, 3, 1), "B-D"]]
    assert read(workbook(rows)) == ["12 1.5 TRUE [2020-03-01]D"]
    assert findings.counts.total() == 3


def test_every_sheet_with_a_header_is_read_and_the_rest_are_listed(read, findings):
    assert read(workbook([["Notes", "none"]], SHEET, SHEET)) == EXPECTED * 2
    assert findings.counts["Sheets that are hidden or have no header, skipped"] == 1


@pytest.mark.parametrize("write", [workbook, delimited, lambda rows: delimited(rows, "\t")])
def test_a_table_of_texts_keeps_its_ids_and_has_no_labels(records, write):
    rows = [["ID", "Text"], ["007", 'Oda said "no", then\nleft.'], ["8", "Kim stayed."]]
    assert [[record.id, record.text] for record in records(write(rows), None)] == rows[1:]
    with pytest.raises(TaskoovError, match="no record has spans or tags"):
        records(write(rows))


def test_a_cell_of_spans_is_json_or_empty(read):
    def table(cell):
        rows = [[cell, "no one", 1], [' [[0, 3, "PER"]]', "Oda left", 2]]
        return delimited([["label", "text", "annotation_id"], *rows])

    assert read(table("")) == ["no one", "[Oda]PER left"]
    with pytest.raises(TaskoovError, match="line 2: expected a list of spans"):
        read(table("PER"))


def test_an_error_cell_does_not_make_its_row_a_comment(read):
    rest = "".join(f"{i}\tso\tO\n" for i in range(2, 20))
    assert read("#N/A\tOda\tB-PER\n" + rest)[0].startswith("[Oda]PER so")


@pytest.mark.parametrize("rows", [2, 6])
def test_sentence_ids_are_never_taken_for_words(read, rows):
    with pytest.raises(TaskoovError, match="no column of words"):
        read("s1,B-PER\n" * rows + "s2,O\n" * rows)


def test_spaces_around_a_text_count_unless_the_header_has_them_too(read):
    assert read('label,text,\n"[[1, 4, ""PER""]]", Oda left,\n') == ["  [Oda]PER left"]
    assert read('label, text\n"[[0, 3, ""PER""]]", Oda left\n') == ["[Oda]PER left"]


@pytest.mark.parametrize(
    "row",
    [
        ["Oda isn't here", "B-PER O O"],
        ["Oda isn't here", "B-PER,O,O"],
        [str(["Oda", "isn't", "here"]), str(["B-PER", "O", "O"])],
        ['["Oda", "isn\'t", "here"]', '["B-PER", "O", "O"]'],
        ["['Oda' \"isn't\"\n 'here']", "[1 0 0]"],
        [str(["Oda", "isn't", "here"]), "[np.int64(1), np.int64(0), np.int64(0)]"],
        [str(["Oda", "isn't", "here"]), str([(0, 1, "PER")])],
    ],
)
@pytest.mark.parametrize("separator", ",;\t")
def test_a_cell_may_hold_a_sentence(read, row, separator):
    content = delimited([["", "tokens", "ner_tags"], [0, *row], [], ["", "", ""]], separator)
    assert read(content, labels=("O", "B-PER")) == ["[Oda]PER isn't here"]
