import gzip
import json

import openpyxl
import pytest

from spacy_taskoov.corpora import Findings, limits
from spacy_taskoov.corpora.names.given import given_names
from spacy_taskoov.corpora.names.lists import describe_reading, read_name_lists
from spacy_taskoov.errors import TaskoovError

LABELLED = {"list:DRUG": {"Aspirin ", "vitamin C "}, "list:ORG": {"Peña , Inc . "}}
PLAIN = {"list": {"Aspirin ", "vitamin C ", "Peña , Inc . "}}
PATTERNS = [
    {"label": "DRUG", "pattern": "Aspirin", "id": "a"},
    {"label": "DRUG", "pattern": [{"lower": "vitamin"}, {"ORTH": "C"}]},
    {"label": "ORG", "pattern": "Peña, Inc."},
]


def read(*paths, findings=None):
    lists = read_name_lists(paths, findings or Findings())
    return {str(key): names.keys for key, names in lists.items()}


def written(folder, name, text):
    (folder / name).write_text(text, "utf-8")
    return folder / name


@pytest.mark.parametrize(
    ("suffix", "text", "expected"),
    [
        ("txt", "Aspirin\n\n vitamin  C \nPeña, Inc.\nAspirin", PLAIN),
        ("txt", "Aspirin\tDRUG\nvitamin C\tDRUG\nPeña, Inc.\tORG\n", LABELLED),
        ("txt", 'name,label\nAspirin,DRUG\nvitamin C,DRUG\n"Peña, Inc.",ORG\n', LABELLED),
        ("csv", 'Aspirin,DRUG\nvitamin C,DRUG\n"Peña, Inc.",ORG\n', LABELLED),
        (
            "csv",
            "Our list;;\nID;Type;Drug name\n1;DRUG;Aspirin\n2;DRUG;vitamin C\n3;ORG;Peña, Inc.",
            LABELLED,
        ),
        ("csv", "Name\nAspirin\nvitamin C\nPeña, Inc.\n", PLAIN),
        ("csv", ',name,count\n0,Aspirin,7\n1,vitamin C,7\n2,"Peña, Inc.",2\n', PLAIN),
        ("csv", "Our list\nname\nAspirin\nvitamin C\nPeña, Inc.\n", PLAIN),
        ("tsv", "name\tchecked\nAspirin\ty\nvitamin C\ty\nPeña, Inc.\tn\n", PLAIN),
        ("tsv", "Aspirin\tDRUG\nvitamin C\t drug\nPeña, Inc.\tORG\n", LABELLED),
        ("jsonl", '{"label":"","pattern":"Oda"}', {"list": {"Oda "}}),
        ("csv", "name,label,score\n'@oda,PER,0.9\n", {"list:PER": {"@ oda "}}),
        ("csv", "Oda,NAME\nKim,NAME\n", {"list:NAME": {"Oda ", "Kim "}}),
        ("tsv", "label\tterm\nDRUG\tAspirin\nDRUG\tvitamin C\nORG\tPeña, Inc.\n", LABELLED),
        ("jsonl", "\n".join(map(json.dumps, PATTERNS)), LABELLED),
        ("json", json.dumps(PATTERNS, indent=1), LABELLED),
        ("json", '["Aspirin", "vitamin C", "Peña, Inc."]', PLAIN),
    ],
)
def test_each_kind_of_file_however_it_is_saved(tmp_path, suffix, text, expected):
    path = tmp_path / f"list.{suffix}"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert read(path) == expected
    (packed := tmp_path / f"list.{suffix}.gz").write_bytes(gzip.compress(text.encode()))
    assert read(packed) == expected


FIRMS = "Quorvatex Holdings", "Nordvik Bank", "Halvena"


def rows(template):
    """One row for each firm."""
    return "".join(template.format(name, n) + "\n" for n, name in enumerate(FIRMS))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.csv",
            "Symbol,Security,Sector\nQVX,{},Energy\nNVB,{},Finance\nHL,{},Energy".format(*FIRMS),
        ),
        ("a.csv", rows("Q90{1},{0},one of the {1} firms in the north")),
        ("a.csv", "Firms\nSaved by Oda,\n" + rows("Q90{1},{0},number {1} of the firms there")),
        ("a.csv", "Date,2031-01-02\nid,name\n" + rows("{1},{0}\0")),
        ("a.csv", "Company,Industry\n" + rows("{0},Energy")),
        ("a.csv", "QV,{}\nNB,{}\nHL,{}".format(*FIRMS)),
        ("a.txt", "# Firms by size\n" + rows("{0}     1.5   {1}")),
        ("a.json", json.dumps({"fields": ["id", "name"], "data": list(enumerate(FIRMS))})),
        ("a.csv", "title,name\n" + rows("Dr{1},{0}")),
        ("a.csv", "Firm;Founded\n" + rows("{0};199{1}")),
        ("a.csv", "Details,,Values\nSymbol,Security,Price\n" + rows("S{1},{0},1{1}")),
        ("a.csv", "```csv\nid,name\n" + rows("{1},{0}") + "\n```"),
        ("a.csv", "id,label\n" + rows("Q{1},{0}")),
        ("a.csv", "item,itemLabel\n" + rows("http://example.org/Q{1},{0}")),
        ("firms.csv", "id,Seat,Firm\n1,Oslo,{}\n2,Porto,{}\n3,Lima,{}".format(*FIRMS)),
        ("a.tsv", rows("{1}\t{0}\t{0}\t59.{1}")),
        ("a.txt", rows("{0},F,70{1}")),
        ("a.txt", rows("{0}|{1}")),
        ("a.lst", rows("{0}:kind=firm:rank={1}")),
        ("a.txt", rows("{0}\tkind=firm")),
        ("a.csv", "id,first name,last name\n1,Quorvatex,Holdings\n2,Nordvik,Bank\n3,Halvena,"),
        ("a.csv", "ID,Common name,Synonyms\nD1,{},{} | {}\nD2,Halvena,".format(*FIRMS)),
        ("a.csv", 'name,aliases\n{},"{}, {}"'.format(*FIRMS)),
        ("a.csv", "name,aliases\n{},\"['{}', '{}']\"".format(*FIRMS)),
        ("a.json", json.dumps([{"id": n, "name": name} for n, name in enumerate(FIRMS)])),
        ("a.jsonl", json.dumps({"name": FIRMS[0], "synonyms": FIRMS[1:]})),
        ("a.json", json.dumps({"name": "Ours", "data": [{"firm": name} for name in FIRMS]})),
        ("a.json", json.dumps({"description": "Some firms", "firms": FIRMS})),
        ("a.json", json.dumps({f"F{n}": name for n, name in enumerate(FIRMS)})),
        ("a.json", json.dumps({f"F{n}": {"name": name} for n, name in enumerate(FIRMS)})),
        ("a.json", json.dumps(dict.fromkeys(FIRMS, 7))),
        ("a.json", json.dumps(list(enumerate(FIRMS)))),
    ],
    ids=range(32),
)
def test_the_names_are_found_in_a_table_of_any_shape(tmp_path, name, text):
    path = written(tmp_path, name, text)
    assert read(path) == {path.stem: {f"{firm} " for firm in FIRMS}}


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_a_comma_inside_each_name_makes_no_table(tmp_path, name):
    path = written(tmp_path, name, "Velm, Oda\nDorrick, Tarin\n")
    assert read(path) == {"a": {"Velm , Oda ", "Dorrick , Tarin "}}


def test_labels_come_from_keys_or_a_column_with_few_values(tmp_path):
    by_label = json.dumps({"DRUG": ["Aspirin", "vitamin C"], "ORG": ["Peña, Inc."]})
    assert read(written(tmp_path, "list.json", by_label)) == LABELLED
    many = "name,type\n" + "".join(f"a{n},kind {n}\n" for n in range(70))
    assert list(read(written(tmp_path, "list.csv", many))) == ["list"]


def test_two_likely_columns_are_shown_and_the_flag_chooses(tmp_path):
    path = written(tmp_path, "a.csv", "Brand name,Generic name\nVelmax,velmazole\nDorrin,dorrimab")
    with pytest.raises(TaskoovError, match="'Velmax'.*'velmazole'.*--name-column"):
        read(path)
    for column, size in (("generic name", 2), (2, 2), ("Brand name,Generic name", 4)):
        given, findings = given_names([path], column), Findings()
        [names] = given.read(findings).values()
        assert "velmazole " in names.keys and len(names.keys) == size
        assert "'Generic name' ('velmazole', 'dorrimab')" in describe_reading(findings)[0]
        given.write(tmp_path / "copies")
        assert read(*given.files(tmp_path / "copies")) == {"a": names.keys}
    with pytest.raises(TaskoovError, match="no table of names has that column"):
        read_name_lists([written(tmp_path, "b.csv", "id,name\n1,Oda")], Findings(), "Firm")


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    rows = [["Terms"], [], ["Label", "Name"], ["DRUG", "Aspirin"], ["DRUG", "vitamin C"]]
    for row in [*rows, ["ORG", "Peña, Inc."]]:
        book.active.append(row)
    book.create_sheet("Notes").append(["Exported in May"])
    book.save(tmp_path / "list.xlsx")
    assert read(tmp_path / "list.xlsx") == LABELLED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("list.txt", "", "list.txt, line 1: the list has no names"),
        ("list.csv", "name,label\n", "list.csv, line 1: the list has no names"),
        ("list.jsonl", '{"pattern": "a"}\n{"label": "A"}', "line 2: expected a pattern"),
        ("list.jsonl", '{"pattern": "a"}\n{"pattern": []}', "line 2: expected a pattern"),
        ("list.jsonl", '{"pattern": "a"}\naspirin', "line 2: is not valid JSON"),
        ("list.jsonl", '{"pattern": [{"LOWR": "a"}]}', "line 1: .* is no token pattern"),
        ("list.jsonl", '{"pattern": [{"TEXT": {"REGEX": "("}}]}', "line 1: .* is no token"),
        (
            "list.csv",
            "name,label\n" + "".join(f"a,L{n}\n" for n in range(70)),
            "line 65: .*63 lists",
        ),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, name, text, message):
    with pytest.raises(TaskoovError, match=message):
        read(written(tmp_path, name, text))


def test_what_is_left_out_is_noted_and_the_size_is_limited(tmp_path, monkeypatch):
    lines = [{"pattern": p} for p in ("a", [{"POS": "NOUN"}], "long " * 100, "b")]
    path, findings = written(tmp_path, "a.jsonl", "\n".join(map(json.dumps, lines))), Findings()
    assert read(path, findings=findings) == {"a": {"a ", "b "}}
    assert all(f"a.jsonl, line {n}" in "".join(findings.lines()) for n in (2, 3))
    monkeypatch.setattr(limits, "NAMES", 1)
    with pytest.raises(TaskoovError, match="line 4: is past the limit of 1 names"):
        read(path)


def test_python_takes_files_or_the_names_themselves(tmp_path):
    path = written(tmp_path, "list.txt", "Oda")
    for given, expected in [
        (path, {"list": {"Oda "}}),
        ([str(path)], {"list": {"Oda "}}),
        (
            iter(["Oda", {"label": "PER", "pattern": "Kim"}]),
            {"names": {"Oda "}, "names:PER": {"Kim "}},
        ),
        ({"people": {"Oda"}}, {"people": {"Oda "}}),
        ({"people": path}, {"people": {"Oda "}}),
        ({"people": [str(path)]}, {"people": {"Oda "}}),
        ({"people": [path, "Kim"]}, {"people": {"Oda ", "Kim "}}),
    ]:
        lists = given_names(given).read(Findings())
        assert {str(key): names.keys for key, names in lists.items()} == expected
    with pytest.raises(TaskoovError, match="typo: there is no such file"):
        given_names({"people": [tmp_path / "typo"]}).read(Findings())
    for wrong in ([path, "Oda"], {"../up": ["Oda"]}, {"people": "Oda"}, 3):
        with pytest.raises(TaskoovError):
            given_names(wrong)
