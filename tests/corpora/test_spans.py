import pytest
from corpus_formats import jsonl

from spacy_taskoov.errors import TaskoovError


def record(text, *spans):
    return jsonl({"id": 7, "text": text, "label": spans})


def test_a_span_inside_a_token_is_listed_and_handled_as_asked(read, findings):
    content = record("Take aspirin/ibuprofen", (5, 11, "DRUG"))
    assert read(content) == ["Take ?aspirin / ibuprofen"]
    assert "line 1 (id 7): DRUG 5-11 'aspiri' in 'aspirin'" in "".join(findings.lines())
    assert read(content, misaligned="expand") == ["Take [aspirin]DRUG / ibuprofen"]
    with pytest.raises(TaskoovError, match="id 7.*cuts through"):
        read(content, misaligned="refuse")


def test_overlapping_spans_are_listed_and_never_leave_an_o(read, findings):
    content = record("at Nordvik Bank Oslo Fjord", (3, 20, "ORG"), (16, 26, "LOC"))
    assert read(content) == ["at [Nordvik Bank Oslo]ORG ?Fjord"]
    assert "LOC 16-26 'Oslo Fjord'" in "".join(findings.lines())
    assert read(content, overlaps="skip") == ["at ?Nordvik ?Bank ?Oslo ?Fjord"]
    with pytest.raises(TaskoovError, match="overlaps another"):
        read(content, overlaps="refuse")


def test_a_trailing_space_is_trimmed_and_listed(read, findings):
    assert read(record("Oda left", (0, 4, "PER"))) == ["[Oda]PER left"]
    assert "PER 0-4 'Oda '" in "".join(findings.lines())


def test_a_long_text_is_cut_into_sentences_but_not_inside_an_entity(read):
    sentence = "Oda saw Go ! Team win . "
    spans = [(i * len(sentence) + 8, i * len(sentence) + 17, "ORG") for i in range(40)]
    assert read(record(sentence * 40, *spans)) == ["Oda saw [Go ! Team]ORG win ."] * 40


ANNOTATIONS = (
    "T1\tPER 0 3;4 7\tOda Kim\nT2\tLOC 13 18;23 27\tNorth Cape\nR1\tIn Arg1:T1 Arg2:T2\n"
    "#1\tAnnotatorNotes T1\tsure\nT3\tPER 28 31\tAna\n"
)


@pytest.mark.parametrize("name", ["a.ann", "a.txt"])
def test_brat_joins_pieces_only_across_whitespace(read, save, findings, name):
    save("Oda\nKim left North and Cape\nAna", "a.txt")
    path = save(ANNOTATIONS, "a.ann").with_name(name)
    assert read(path) == ["[Oda \n Kim]PER left ?North and ?Cape \n [Ana]PER"]
    assert sorted(findings.counts.values()) == [1, 2]


@pytest.mark.parametrize(("text", "start"), [("\r\n", 5), ("\r\n", 4), ("\n", 5), ("\n", 4)])
def test_brat_offsets_survive_a_change_of_line_ends(records, save, text, start):
    save(f"Yes{text}Oda left", "a.txt")
    [found] = records(save(f"T1\tPER {start} {start + 3}\tOda\n", "a.ann"))
    assert [found.text[e.start : e.end] for e in found.entities if e.label] == ["Oda"]


def test_brat_needs_both_files(read, save, findings, tmp_path):
    path = save("T1\tPER 0 3\tOda\n", "a.ann")
    with pytest.raises(TaskoovError, match="needs the file a.txt"):
        read(path)
    for name in ("a.txt", "b.txt", "annotation.conf"):
        save("Oda left", name)
    assert read(tmp_path) == ["[Oda]PER left"]
    assert findings.counts["Texts with no .ann file, left out"] == 1


def test_brat_suffixes_may_be_capitals(read, save):
    save("Oda left", "a.TXT")
    assert read(save("T1\tPER 0 3\tOda\n", "a.ANN").parent) == ["[Oda]PER left"]
