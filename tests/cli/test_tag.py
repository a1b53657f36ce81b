import json

import pytest
import samples
import spacy
from batch_samples import parse, read_shards, succeeds, tag, write_texts
from spacy.tokens import DocBin

from spacy_taskoov.corpora import ReadOptions, read_corpus

TEXTS = ["Kalomi Bafidel visited Norpetu.", "  🙂 we met\tHalgor  in Mivik\u2028ren. ", "Tu left."]


@pytest.fixture
def ruler(tmp_path):
    nlp = spacy.blank("xx")  # It loads faster than a language with many exceptions.
    patterns = [{"label": "LOC", "pattern": name} for name in ("Oslo", "San Telmo")]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.to_disk(tmp_path / "ruler")
    return tmp_path / "ruler"


def test_json_results_are_the_pipelines_own(ner_nlp, ner_folder, tmp_path):
    file = tmp_path / "in.jsonl"
    texts = [*TEXTS, "Ba visited\nLo .", ""]
    file.write_text(
        "".join(json.dumps({"id": f"t{i}", "text": t}) + "\n" for i, t in enumerate(texts))
    )
    succeeds(ner_folder, file, "--output", tmp_path / "out")
    rows = read_shards(tmp_path / "out")
    assert [(r["source"], r["line"], r["id"], r["text"]) for r in rows] == [
        (str(file), i + 1, f"t{i}", text) for i, text in enumerate(texts)
    ]
    assert any(row["ents"] for row in rows)
    for row, doc in zip(rows, ner_nlp.pipe(texts), strict=True):
        assert [(e["text"], e["start"], e["end"], e["label"]) for e in row["ents"]] == [
            (span.text, span.start_char, span.end_char, span.label_) for span in doc.ents
        ]
        scores = [span._.ent_score for span in doc.ents]
        assert [e["score"] for e in row["ents"]] == pytest.approx(scores, abs=1e-4)


def test_tags_go_from_standard_input_to_standard_output(tagger_nlp, tagger_folder):
    rows = parse(succeeds(tagger_folder, "-", stdin="\n\n".join(TEXTS)).stdout)
    assert [(row["source"], row["line"]) for row in rows] == [
        ("standard input", n) for n in (1, 3, 5)
    ]
    for row, doc in zip(rows, tagger_nlp.pipe(TEXTS), strict=True):
        words = [token for token in doc if not token.is_space]
        assert [(t["text"], t["start"], t["pos"], t["tag"]) for t in row["tokens"]] == [
            (token.text, token.idx, token.pos_, token.tag_) for token in words
        ]
        scores = [token._.tag_score for token in words]
        assert [t["score"] for t in row["tokens"]] == pytest.approx(scores, abs=1e-4)


def test_a_files_tokens_and_ids_are_kept_and_offsets_count_from_each_record(ruler, tmp_path):
    file = tmp_path / "in.conll"
    file.write_text(
        "# newdoc id = d1\n# sent_id = a\nwe\tO\ndon't\tO\nSan\tO\n\n"
        "# sent_id = b\nTelmo\tO\nor\tO\nOslo\tO\n"
    )
    first, second = parse(succeeds(ruler, file).stdout)
    assert [token["text"] for token in first["tokens"]] == ["we", "don't", "San"]
    assert [entity["text"] for entity in first["ents"]] == ["San"]
    assert (second["id"], second["document_id"], second["text"]) == ("b", "d1", "Telmo or Oslo")
    assert second["ents"] == [
        {"text": "Oslo", "start": 9, "end": 13, "label": "LOC", "score": None}
    ]


def test_texts_of_one_document_keep_their_own_offsets(ruler):
    texts = ["to Oslo", "", "Oslo\n", " Oslo ", "in Oslo"]
    stdin = "\n".join(json.dumps({"doc_id": 7, "text": text}) for text in texts)
    rows = parse(succeeds(ruler, "-", stdin=stdin).stdout)
    assert [row["text"] for row in rows] == texts
    assert [[e["start"] for e in row["ents"]] for row in rows] == [[3], [], [0], [1], [3]]


def test_ids_that_pandas_made_floats_are_kept(ruler):
    stdin = '{"id": 7.0, "text": "a"}\n{"id": NaN, "text": "b"}\n{"id": 1.5, "text": "c"}'
    rows = parse(succeeds(ruler, "-", stdin=stdin).stdout)
    assert [row.get("id") for row in rows] == [7, None, "1.5"]


def test_conll_has_offsets_and_ids_on_one_line_each(ruler):
    stdin = json.dumps({"id": "a\nb", "text": "San Telmo  Oslo\nOslo #1"})
    assert succeeds(ruler, "-", "--to", "conll", stdin=stdin).stdout == (
        "# newdoc\n# source = standard input, line 1\n# sent_id = a b\n"
        "San\t0\t3\t_\tB-LOC\nTelmo\t4\t9\t_\tI-LOC\nOslo\t11\t15\t_\tB-LOC\n"
        "Oslo\t16\t20\t_\tB-LOC\n#\t21\t22\t_\tO\n1\t22\t23\t_\tO\n\n"
    )


@pytest.mark.parametrize("to", ["jsonl", "conll", "spacy"])
def test_every_output_format_is_read_back_with_its_entities(ner_nlp, ner_folder, tmp_path, to):
    succeeds(ner_folder, write_texts(tmp_path / "in.jsonl", 30), "-o", tmp_path / "out", "--to", to)
    found = [
        [entity.label for entity in record.entities]
        for record in read_corpus(tmp_path / "out", ReadOptions("ner"))
    ]
    assert found == [[s.label_ for s in doc.ents] for doc in ner_nlp.pipe(samples.texts(30))]


def test_a_docbin_holds_scores_and_origins(ner_nlp, ner_folder, tmp_path):
    file = samples.write_conll(tmp_path / "in.conll", 6, per_doc=3)
    succeeds(ner_folder, file, "-o", tmp_path / "out", "--to", "spacy")
    (shard,) = (tmp_path / "out").iterdir()
    docs = list(DocBin().from_disk(shard).get_docs(spacy.blank("en").vocab))
    spans = [span for doc in docs for span in doc.ents]
    assert len(docs) == 2 and spans and all(0 < span._.ent_score <= 1 for span in spans)
    texts = [d.text[r["start"] : r["end"]] for d in docs for r in d.user_data["records"]]
    assert texts == samples.texts(6)


def test_bad_records_are_listed_and_the_job_goes_on(ruler, tmp_path):
    good = '{"text": "Tromsø, Bodø og Oslo"}\n'.encode()
    bad = [b'{"text": "cut\n', b'{"id": 4}\n', b'{"text": "a\xff"}\n', b'{"text": 5, }\n']
    bad.append(json.dumps({"text": "x" * 1_000_001}).encode() + b"\n")
    file = tmp_path / "in.jsonl"
    file.write_bytes(good + good.join(bad) + good)
    for _ in ("first run", "rerun"):
        result = tag(ruler, file, "-o", tmp_path / "out", "--encoding", "utf-8")
        assert "Left out 5 records" in str(result.exception)
        assert [row["line"] for row in read_shards(tmp_path / "out")] == [1, 3, 5, 7, 9, 11]
        faults = (tmp_path / "out" / "errors.log").read_text().splitlines()
        assert len(faults) == 5 and "Faults in the input: 5" in result.stderr
        for line in (2, 4, 6, 8, 10):
            assert any(str(file) in fault and f"line {line}" in fault for fault in faults)
    file.write_bytes(good)
    succeeds(ruler, file, "-o", tmp_path / "out", "--overwrite")
    assert len(list((tmp_path / "out").iterdir())) == 1


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("id,text\n1,in Oslo\n2,a b,c d\n3,in Oslo\n", 3),
        ('id,text\n1,in Oslo\n2,"a" b\n3,in Oslo\n', 3),
        ("in\tO\nOslo\tB-LOC\n\nin\tO\nx\ty\tz\tO\nOslo\tB-LOC\n", 5),
        ("in/IN Oslo/NNP\nin/IN Oslo\nin/IN Oslo/NNP\n", 2),
        ("1\tin{0}\n2\tOslo{0}\n\n1\tin{0}\n2\tx\n3\tOslo{0}\n".format("\t_" * 8), 5),
    ],
    ids=["csv", "csv quote", "conll", "slash", "conllu"],
)
def test_a_bad_row_stops_no_format(ruler, content, line):
    result = tag(ruler, "-", stdin=content)
    assert "Left out 1 record." in str(result.exception)
    assert [row["text"] for row in parse(result.stdout)] == ["in Oslo"] * 2
    assert f"standard input, line {line}:" in result.stderr


def test_an_unreadable_file_fails_the_command_after_the_others_are_done(ruler, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.txt").write_bytes(b"%PDF-1.7")
    (tmp_path / "in" / "b.txt").write_text("in Oslo")
    result = tag(ruler, tmp_path / "in", "-o", tmp_path / "out")
    assert "a.txt could not be read to the end" in str(result.exception)
    assert [row["text"] for row in read_shards(tmp_path / "out")] == ["in Oslo"]
    assert "is a PDF file" in (tmp_path / "out" / "errors.log").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ruler missing.txt -o out", "missing.txt: there is no such file"),
        ("missing in -o out", "missing: cannot be loaded"),
        ("blank:en in -o out", "sets neither entities nor tags"),
        ("ruler in -o in/out", "would join the input"),
        ("ruler in -o ruler/tokenizer", "is a file; expected a folder"),
        ("ruler in -o out.csv", "use extract"),
        ("ruler in --to spacy", "needs --output"),
        ("ruler in --to xml", "--to is 'xml'"),
        ("ruler in --workers 2 --scheduler unused", "not both"),
        ("ruler in --word-column body", "No record could be read"),
        ("ruler in -o out --gpu-id 99", "--gpu-id is 99"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(ruler, monkeypatch, arguments, message):
    monkeypatch.chdir(ruler.parent)
    (ruler.parent / "in").mkdir()
    write_texts(ruler.parent / "in" / "a.jsonl", 2)
    assert message in str(tag(*arguments.split()).exception)
    assert not list(ruler.parent.rglob("out"))


def test_the_format_comes_before_the_results(ruler):
    output = succeeds(ruler, "-", stdin="in Oslo").output
    assert output.startswith("Format: text\n") and output.count("Format:") == 1


@pytest.mark.parametrize("name", ["out.jsonl", "out.conll", "out.spacy"])
def test_an_output_named_like_a_file_is_that_file(ruler, tmp_path, name):
    (tmp_path / "in").mkdir()
    for file in ("a.txt", "b.md", "citation.txt"):
        (tmp_path / "in" / file).write_text("in Oslo")
    result = succeeds(ruler, tmp_path / "in", "-o", tmp_path / name)
    assert "Tagged 3 records" in result.stderr and (tmp_path / name).is_file()
    records = read_corpus(tmp_path / name, ReadOptions("ner"))
    assert {entity.label for record in records for entity in record.entities} == {"LOC"}
    before = (tmp_path / name).read_bytes()
    assert "--overwrite" in str(tag(ruler, "-", "-o", tmp_path / name, stdin="Oslo").exception)
    assert tag(ruler, "-", "-o", tmp_path / name, "--overwrite", stdin=b"%PDF-1.7").exception
    assert (tmp_path / name).read_bytes() == before
    result = succeeds(ruler, "-", "-o", tmp_path / name, "--overwrite", stdin="Oslo")
    assert "Tagged 1 record (1 token)" in result.stderr


def test_a_file_that_is_not_text_fails_the_command_after_the_rest(ruler, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.pdf").write_bytes(b"%PDF-1.7")
    (tmp_path / "in" / "b.txt").write_text("in Oslo")
    result = tag(ruler, tmp_path / "in")
    assert result.exit_code and "a.pdf" in result.stderr and len(parse(result.stdout)) == 1


@pytest.mark.parametrize(
    "flags", ["", "--to doccano", "--most-uncertain 1", "--most-uncertain 1 --to prodigy"]
)
def test_every_field_of_the_input_survives(ner_folder, flags):
    fields = {"source": "wire", "line": "B2", "label": "sport", "topics": ["a", "b"], "data": 3}
    fields |= {"uncertainty": "high", "answer": "accept", "input_label": "older"}
    stdin = json.dumps({"text": TEXTS[0], **fields})
    (row,) = parse(succeeds(ner_folder, "-", *flags.split(), stdin=stdin).stdout)
    assert (row["input_input_label"], row["input_label"]) == ("sport", "older")
    for name in fields.keys() - {"label", "input_label"}:
        assert row.get(f"input_{name}", row.get(name)) == fields[name]
    assert "answer" not in row and ("data" not in row or "doccano" not in flags)


def test_tasks_for_doccano_all_have_the_same_keys(ruler, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "Oslo", "page": 1}\n{"text": "b", "page": null}')
    (tmp_path / "b.jsonl").write_text('{"text": "c", "author": "kim"}')
    rows = parse(succeeds(ruler, *tmp_path.glob("?.jsonl"), "--to", "doccano").stdout)
    assert len({frozenset(row) for row in rows}) == 1
    assert {(row["page"], row["predicted"]) for row in rows} == {(1, "0-4:LOC"), ("", "")}
