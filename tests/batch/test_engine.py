import json

import pytest
import samples
import spacy
from batch_samples import parse, write_texts

from spacy_taskoov.batch import engine
from spacy_taskoov.batch.chunks import Inputs, unpack
from spacy_taskoov.batch.engine import Engine
from spacy_taskoov.batch.job import TaggingJob
from spacy_taskoov.corpora import ReadOptions


def payloads(file):
    return [chunk.payload for chunk in Inputs([file], ReadOptions(None))]


@pytest.mark.parametrize("to", ["jsonl", "conll", "spacy"])
def test_a_memory_zone_changes_no_result(tmp_path, monkeypatch, to):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "X", "pattern": [{"IS_TITLE": True}]}])
    nlp.add_pipe("attribute_ruler").add([[{}]], {"TAG": "T", "MORPH": "Case=Nom"})
    nlp.to_disk(tmp_path / "model")
    found, results = payloads(write_texts(tmp_path / "in.jsonl", 60)), []
    for warm_up in (0, 10**9):
        monkeypatch.setattr(engine, "_WARM_UP_TOKENS", warm_up)
        loaded = Engine(TaggingJob(str(tmp_path / "model"), to))
        results.append([loaded.tag(payload).data for payload in found])
    assert results[0] == results[1]


@pytest.mark.parametrize("to", ["jsonl", "conll", "spacy"])
def test_the_vocabulary_stops_growing(tagger_folder, tmp_path, monkeypatch, to):
    monkeypatch.setattr(engine, "_WARM_UP_TOKENS", 1)
    loaded, sizes = Engine(TaggingJob(str(tagger_folder), to)), []
    for payload in payloads(write_texts(tmp_path / "in.jsonl", 100, seed=5)):
        assert loaded.tag(payload).tokens
        sizes.append((sum(1 for _ in loaded._nlp.vocab), len(loaded._nlp.vocab.strings)))
    assert len(sizes) > 3 and len(set(sizes)) == 1


def test_chunks_end_between_documents_unless_one_is_too_long(tmp_path):
    short = [unpack(p)[0] for p in payloads(samples.write_conll(tmp_path / "a", 90, per_doc=9))]
    assert len(short) > 2 and all(records[0].starts_document for records in short)
    long = [unpack(p)[0] for p in payloads(samples.write_conll(tmp_path / "b", 200, per_doc=200))]
    assert len(long) > 2 and sum(map(len, long)) == 200


def test_a_corpus_memory_runs_as_a_document_memory_and_says_so(tmp_path):
    nlp = samples.untrained("ner")
    char_lm = {"@architectures": "spacy_taskoov.CharLM.v1", "hidden_width": 8}
    nlp.add_pipe("pooled_memory", first=True, config={"model": char_lm})
    nlp.initialize(lambda: samples.examples(nlp, 20))
    samples.update(nlp, samples.examples(nlp, 20), 20)
    nlp.to_disk(tmp_path / "model")
    text = "Quorvane visited Zemblia . Zemblia left Quorvane ."
    rows = [{"text": text, "doc_id": document} for document in (1, 2)]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    loaded = Engine(TaggingJob(str(tmp_path / "model"), "jsonl"))
    assert "scope 'document', not 'corpus'" in loaded.describe()[1][0]
    (payload,) = payloads(tmp_path / "in.jsonl")
    results = parse(loaded.tag(payload).data.decode())
    scores = [[entity["score"] for entity in row["ents"]] for row in results]
    assert scores[0] and scores[0] == pytest.approx(scores[1], abs=1e-4)
    assert loaded._nlp.get_pipe("pooled_memory").sizes["seen"] == 0
