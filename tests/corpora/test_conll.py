import pytest

from spacy_taskoov.errors import TaskoovError


def rows(words, tags):
    return "".join(f"{w} {t}\n" for w, t in zip(words.split(), tags.split(), strict=True))


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        ("B-PER I-PER O B-LOC", "IOB2"),
        ("I-PER I-PER O I-LOC", "IO"),
        ("PER PER O LOC", "IO"),
        ("B-PER E-PER O S-LOC", "BIOES"),
        ("B-PER L-PER O U-LOC", "BILUO"),
        ("I-PER E-PER O E-LOC", "IOE"),
        ("b-per i-per o b-loc", "IOB2"),
        ("PER-B PER-I O LOC-B", "IOB2"),
        ("B_PER I_PER 0 B_LOC", "IOB2"),
    ],
)
def test_every_scheme_gives_the_same_entities(read, findings, tags, scheme):
    assert read(rows("Oda Kim left Porto", tags)) == ["[Oda Kim]PER left [Porto]LOC"]
    assert findings.detected["tag scheme"] == [scheme]


def test_iob1_parts_neighbours_and_needs_no_repairs(read, findings):
    assert read(rows("Oda Kim met Ana", "I-PER B-PER O I-PER")) == [
        "[Oda]PER [Kim]PER met [Ana]PER"
    ]
    assert findings.detected["tag scheme"] == ["IOB1"]
    assert not findings.counts


def test_repairs_are_counted_with_their_lines(read, findings):
    found = read(rows("Oda met Kim Porto", "B-PER O B-PER I-LOC"))
    assert found == ["[Oda]PER met [Kim]PER [Porto]LOC"]
    kind, example = findings.lines()
    assert kind == "Entities with no opening tag, read as starting at their first token: 1"
    assert example.endswith("data, line 4: 'I-LOC'")


@pytest.mark.parametrize(
    ("content", "word"),
    [
        ("San Telmo\tB-LOC\nis\tO\n", "San Telmo"),
        ("San\u00a0Telmo B-LOC\nis O\n", "San\u00a0Telmo"),
    ],
)
def test_a_token_with_a_space_stays_whole(records, content, word):
    [record] = records(content)
    assert (record.words, record.entities) == ([word, "is"], [(0, 1, "LOC")])


@pytest.mark.parametrize("task", ["ner", "pos"])
def test_a_short_row_is_refused_with_its_line_and_text(read, task):
    with pytest.raises(TaskoovError, match=r"data, line 2: expected 3 columns.*'left O'"):
        read("Oda NNP B-PER\nleft O\n", task)


@pytest.mark.parametrize(
    "mark",
    ["-DOCSTART- -X- O O", "-DOCSTART-", "-docstart-\tO\n", "-DOCSTART- (9 x)", "# newdoc id = a"],
)
def test_document_marks_part_documents(records, mark):
    found = records(f"{mark}\nOda B-PER\n\nleft O\n\n{mark}\nKim B-PER\n")
    expected = [(["Oda"], True), (["left"], False), (["Kim"], True)]
    assert [(record.words, record.starts_document) for record in found] == expected


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_titles_and_comments_are_told_from_tokens(records, separator):
    body = "#|O\n#tag|B-ORG\nOda|B-PER\n".replace("|", separator)
    found = records(f"My labelled posts\n\n# id = 1\n{body}\n# a remark\n{body}")
    assert [record.words for record in found] == [["#", "#tag", "Oda"]] * 2
    assert [record.id for record in found] == ["1", None]


def test_germeval_gives_its_outer_entities(read):
    content = (
        "#\thttp://example.org/a\t[2010-01-01]\n1\tBank\tB-ORG\tO\n2\tOslo\tI-ORG\tB-LOC\n"
        "3\t#\tO\tO\n\n#\thttp://example.org/b\t[2010-01-02]\n1\tOda\tB-PER\tO\n2\tging\tO\tO\n"
    )
    assert read(content) == ["[Bank Oslo]ORG #", "[Oda]PER ging"]
    assert read(content, column=4) == ["Bank [Oslo]LOC #", "Oda ging"]


@pytest.mark.parametrize("gap", ["\t", "  ", "\n\n"])
def test_a_line_of_whitespace_ends_a_sentence(read, gap):
    assert read(f"Oda\tB-PER\n{gap}\nleft\tO\n") == ["[Oda]PER", "left"]


def test_the_task_picks_its_column(read):
    content = "Oda NNP B-NP B-PER\nleft VBD B-VP O\n"
    assert read(content) == ["[Oda]PER left"]
    assert read(content, "pos") == ["Oda/NNP left/VBD"]
    assert read(content, "pos", column=3) == ["Oda/B-NP left/B-VP"]
    with pytest.raises(TaskoovError, match="no column of entity tags"):
        read("Oda NNP\nleft VBD\n")


def test_blank_tags_are_unknown_unless_said_to_be_outside(read):
    content = "Oda B-PER\nleft _\nus O\n"
    assert read(content) == ["[Oda]PER ?left us"]
    assert read(content, blanks="outside") == ["[Oda]PER left us"]


def test_numbered_tags_need_their_names(read):
    assert read("Oda 1\nleft 0\nus 0\n", labels=("O", "B-PER")) == ["[Oda]PER left us"]
    with pytest.raises(TaskoovError, match="--labels"):
        read("Oda 1\nleft 0\nus 0\n")


CONLLU = (
    """\
# newdoc id = d1
# sent_id = s1
1 Oda _ PROPN NNP _ 0 root _ NER=B-PER
2 says _ _ VBZ _ 1 dep _ NER=O
3-4 don't _ _ _ _ _ _ _ SpaceAfter=No
3 do _ AUX VBP _ 1 dep _ NER=O
4 n't _ PART RB _ 1 dep _ NER=O
5 ! _ PUNCT . _ 1 dep _ NER=O|Other=1
5.1 go _ VERB VB _ _ _ _ _
""".replace(" ", "\t")
    .replace("#\t", "# ")
    .replace("\tid\t=\t", " id = ")
    .replace("\t=\t", " = ")
)


def test_conllu_gives_words_spacing_and_labels(read, records):
    assert read(CONLLU, "pos") == ["Oda/PROPN says/ do/AUX n't/PART !/PUNCT"]
    assert read(CONLLU, "pos", column="XPOS") == ["Oda/NNP says/VBZ do/VBP n't/RB !/."]
    assert read(CONLLU) == ["[Oda]PER says do n't !"]
    [record] = records(CONLLU)
    assert record.spaces == [True, True, False, False, True]
    assert (record.document_id, record.id) == ("d1", "s1")


def test_conllu_that_a_spreadsheet_saved_loses_its_quoting(read):
    content = CONLLU.replace("!", '""""').replace("# sent_id = s1", '"# text = a, b"' + "\t" * 9)
    assert read(content) == ["[Oda]PER says do n't \""]


def test_conllu_with_a_lost_row_is_refused(read):
    with pytest.raises(TaskoovError, match="word 3 follows word 1"):
        read("".join(line for line in CONLLU.splitlines(True) if "says" not in line), "pos")


@pytest.mark.parametrize("separator", "/_|")
def test_word_and_tag_lines(read, separator):
    content = "Oda=NNP ate=VBD 1=2=CD ===SYM\nGo=VB .=.\n".replace("=", separator)
    expected = f"Oda/NNP ate/VBD 1{separator}2/CD {separator * 2}/SYM"
    assert read(content, "pos") == [expected, "Go/VB ./."]


def test_words_with_two_tags_serve_both_tasks(read):
    content = "Oda|NNP|B-PER left|VBD|O\n"
    assert (read(content), read(content, "pos")) == (["[Oda]PER left"], ["Oda/NNP left/VBD"])


def test_a_word_with_no_tag_is_refused(read):
    with pytest.raises(TaskoovError, match="line 2: expected word/TAG, but found 'away'"):
        read("Oda/NNP left/VBD us/PRP\nGo/VB away ./.\n", "pos")
