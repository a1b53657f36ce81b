"""The labellers in a running pipeline, on real text and beside other components."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samples
import spacy
import torch
from samples import annotations
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.labeller import get_shim
from spacy_taskoov.runtime import word_cache
from spacy_taskoov.runtime.decoding import Decoding
from spacy_taskoov.runtime.predictor import BUDGET

TEXTS = samples.texts(90, seed=1, per_doc=3)


@pytest.fixture(scope="module")
def nlp(tagger_folder, ner_nlp):
    both = spacy.load(tagger_folder)
    both.add_pipe("ner", source=ner_nlp)
    return both


@pytest.fixture(scope="module")
def seasoned_nlp():
    """Trained for longer than the shared pipelines, which have met few run-on sentences."""
    return samples.trained("ner", steps=250)


def entities(doc):
    return [(span.text, span.label_) for span in doc.ents]


def confidences(doc):
    return [span._.ent_score for span in doc.ents] + [token._.tag_score for token in doc]


def test_labels_do_not_depend_on_the_batch(nlp):
    alone = [nlp(text) for text in TEXTS]
    for size in (2, 7, 1000):
        batched = list(nlp.pipe(["", *reversed(TEXTS)], batch_size=size))[:0:-1]
        for one, other in zip(alone, batched, strict=True):
            assert annotations(one) == annotations(other)
            assert confidences(one) == pytest.approx(confidences(other), abs=1e-4)


def test_labels_are_steady_straight_after_an_update_and_from_four_threads():
    nlp = samples.trained("ner", "tagger", steps=3)
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(nlp, TEXTS * 4))
    for text, doc in zip(TEXTS * 4, threaded, strict=True):
        assert annotations(doc) == annotations(nlp(text))
    assert len({tuple(confidences(nlp(TEXTS[0]))) for _ in range(10)}) == 1


def test_an_unseen_name_is_found_by_its_context(seasoned_nlp):
    doc = seasoned_nlp("Quorvane reported profits .")
    assert entities(doc) == [("Quorvane", "ORG")]
    assert [token._.is_rare for token in doc] == [True, False, False, False]


@pytest.mark.parametrize("label", ["LOC", "BANK"])
@pytest.mark.parametrize("ruler", ["entity_ruler", "span_ruler"])
def test_a_rulers_span_stays_with_its_id(ner_nlp, ruler, label):
    nlp = spacy.blank("en", vocab=ner_nlp.vocab)
    nlp.add_pipe("ner", source=ner_nlp)
    config = {"annotate_ents": True} if ruler == "span_ruler" else {}
    pattern = {"label": label, "pattern": "Nordvik Bank", "id": "nordvik"}
    nlp.add_pipe(ruler, first=True, config=config).add_patterns([pattern])
    eva, bank, *_ = nlp("Eva joined Nordvik Bank Oslo").ents
    assert (eva.text, eva.label_) == ("Eva", "PER") and eva._.ent_score > 0
    assert (bank.text, bank.label_, bank.id_) == ("Nordvik Bank", label, "nordvik")
    assert bank._.ent_score is None


def test_blocked_tokens_stay_out(ner_nlp):
    doc = ner_nlp.make_doc("Kalomi Tuvikba visited Renfiba .")
    doc.set_ents([], blocked=[doc[3:4]], default="unmodified")
    assert entities(ner_nlp(doc)) == [("Kalomi Tuvikba", "PER")]
    assert (doc[3].ent_iob_, doc[3].ent_type_) == ("B", "")
    doc = ner_nlp.make_doc("Kalomi\nTuvikba visited Renfiba .")
    doc.set_ents([], blocked=[doc[1:2]], default="unmodified")
    assert all("\n" not in span.text for span in ner_nlp(doc).ents)


def test_random_presets_are_kept_whatever_the_weights(ner_nlp):
    rng = np.random.default_rng(0)
    for _ in range(150):
        doc = Doc(ner_nlp.vocab, rng.choice(["Kalomi", "Bank", "left", "\n", " "], 7).tolist())
        cuts = np.unique(rng.integers(0, 8, 4)).tolist()
        spans = [
            Span(doc, start, stop, str(rng.choice(["PER", "OTHER"])))
            for start, stop in zip(cuts, cuts[1:], strict=False)
            if rng.random() < 0.6
        ]
        doc.set_ents(spans)
        preset = set(annotations(doc)[0])
        doc[int(rng.integers(1, 7))].is_sent_start = True
        found = set(annotations(ner_nlp(doc))[0])
        assert preset <= found
        assert not any(doc[a].is_space or doc[b - 1].is_space for a, b, _ in found - preset)


def test_an_entity_does_not_cross_a_sentence_start(ner_nlp):
    doc = ner_nlp.make_doc("Kalomi Tuvikba visited Renfiba .")
    doc[1].is_sent_start = True
    assert all(len(span) == 1 for span in ner_nlp(doc).ents)


@pytest.mark.parametrize("overwrite, expected", [(False, "X"), (True, "PROPN")])
def test_the_tagger_overwrites_on_request(tagger_folder, overwrite, expected):
    nlp = spacy.load(tagger_folder, config={"components.tagger.overwrite": overwrite})
    doc = nlp.make_doc("Kalomi left .")
    doc[0].pos_ = doc[0].tag_ = "X"
    assert [(t.tag_, t.pos_) for t in nlp(doc)[:2]] == [(expected, expected), ("VERB", "VERB")]
    assert (doc[0]._.tag_score is not None) == overwrite


def test_whitespace_is_hidden_from_the_model(nlp):
    doc, plain = nlp(" \nIlse  Brandvold  left\r\n"), nlp("Ilse Brandvold left")
    assert entities(doc) == [("Ilse  Brandvold", plain.ents[0].label_)]
    assert [score for score in confidences(doc) if score] == pytest.approx(confidences(plain))
    assert {(token.tag_, token.pos_) for token in doc if token.is_space} == {("_SP", "SPACE")}


def test_empty_and_blank_docs(nlp):
    for empty, blank in ([nlp(""), nlp(" \t\n")], nlp.pipe(["", " \t\n"])):
        assert len(empty) == 0
        assert [(token.tag_, token.ent_iob_) for token in blank] == [("_SP", "O")]


def test_any_script_and_a_very_long_token(nlp):
    words = [
        "Мария",
        "北京",
        "مرحبا",
        "🙂",
        "👩‍👩‍👧",
        "İ",
        "ǅ",
        "a\0b",
        "a\u200b",
        "e\u0301",
        "x" * 10_000,
    ]
    doc = nlp(Doc(nlp.vocab, words))
    assert all(token.tag_ and token.ent_iob_ and 0 < token._.tag_score <= 1 for token in doc)


def test_a_book_with_no_sentence_marks_scores_like_its_sentences(seasoned_nlp):
    ner_nlp = seasoned_nlp
    (gold,) = samples.gold_docs(ner_nlp.vocab, 4000, seed=1, per_doc=4000)
    words = [token.text for token in gold]
    assert len(words) > 10 * BUDGET
    marked = Doc(ner_nlp.vocab, words).from_array("SENT_START", gold.to_array("SENT_START"))
    by_sentence, raw = (set(annotations(ner_nlp(d))[0]) for d in (marked, Doc(gold.vocab, words)))
    true = set(annotations(gold)[0])

    def f1(found):
        return 2 * len(found & true) / (len(found) + len(true))

    assert f1(raw) > f1(by_sentence) - 0.01 > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_random_weights_give_only_legal_entities(seed):
    nlp = samples.trained("ner", steps=0)
    shim = get_shim(nlp.get_pipe("ner").model)
    torch.manual_seed(seed)
    for parameter in shim.network.parameters():
        torch.nn.init.normal_(parameter, std=2.0)
    shim.use(shim.network)
    texts = [" ".join(text.split()[: 1 + i % 5]) for i, text in enumerate(TEXTS)]
    docs = list(nlp.pipe([*texts, *TEXTS]))
    assert any(doc.ents for doc in docs)
    for doc in docs:
        tags = ["O", *(f"{t.ent_iob_}{t.ent_type_}" for t in doc)]
        assert all(b[0] != "I" or a[1:] == b[1:] for a, b in zip(tags, tags[1:], strict=False))
        assert all(0 <= span._.ent_score <= 1 for span in doc.ents)


def test_the_threshold_drops_the_less_sure_entities(ner_folder, ner_nlp):
    scored = [(s.text, s._.ent_score) for doc in ner_nlp.pipe(TEXTS) for s in doc.ents]
    central = np.sort([score for _, score in scored])[len(scored) // 4 : -len(scored) // 4]
    widest = np.diff(central).argmax()  # Far from any score, since their last digits vary.
    middle = float(central[widest : widest + 2].mean())
    strict = spacy.load(ner_folder, config={"components.ner.threshold": middle})
    kept = [span.text for doc in strict.pipe(TEXTS) for span in doc.ents]
    assert kept == [text for text, score in scored if score >= middle]
    assert 0 < len(kept) < len(scored)


def test_an_entitys_score_is_the_probability_of_its_span_and_label():
    """With no dropout and no label counts, the loss is minus the log of that probability."""
    embed = {"word_dropout": 0.0, "ngram_dropout": 0.0, "usage_width": 0}
    model = {"dropout": 0.0, "embed": {**samples.TINY_MODEL["embed"], **embed}}
    nlp = samples.trained("ner", steps=10, model=model, average=0.0, recase=0.0)
    ner = nlp.get_pipe("ner")
    ner.network.decoding = Decoding()  # No bias, and no calibration.
    doc = nlp(samples.texts(1)[0])
    for span in doc.ents:
        gold = nlp.make_doc(doc.text)
        gold.set_ents([Span(gold, span.start, span.end, span.label_)], default="missing")
        loss = ner.update([Example(nlp.make_doc(doc.text), gold)])["ner"]
        assert span._.ent_score == pytest.approx(np.exp(-loss), abs=1e-3)
    assert doc.ents


def test_scores_survive_docbin_and_pickle(nlp):
    doc = nlp(TEXTS[0])
    stored = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (unpacked,) = DocBin(store_user_data=True).from_bytes(stored).get_docs(nlp.vocab)
    for copy in (unpacked, pickle.loads(pickle.dumps(doc))):
        assert confidences(copy) == confidences(doc)
        assert [token._.is_rare for token in copy] == [token._.is_rare for token in doc]


def test_select_pipes(nlp):
    whole = annotations(nlp(TEXTS[0]))
    with nlp.select_pipes(enable="ner"):
        assert annotations(nlp(TEXTS[0])) == (whole[0], [("", "")] * len(whole[1]))
    with nlp.select_pipes(disable="ner"):
        assert annotations(nlp(TEXTS[0])) == ([], whole[1])


def test_memory_is_flat_over_ever_new_words_in_memory_zones(nlp, monkeypatch):
    monkeypatch.setattr(word_cache, "CAPACITY", 500)
    tagger_and_ner = [get_shim(nlp.get_pipe(name).model) for name in nlp.pipe_names]
    for shim in tagger_and_ner:
        shim.use(shim.network)

    def serve(rounds):
        for first in rounds:
            with nlp.memory_zone():
                texts = [f"Kalo{first}x{i} visited Tuvikba .\n" for i in range(100)]
                found = {(d[1].tag_, d[-1].tag_, d.ents[-1].label_) for d in nlp.pipe(texts)}
            assert found == {("VERB", "_SP", "LOC")}

    try:
        serve(range(5))
        strings = len(nlp.vocab.strings)
        tracemalloc.start()
        serve(range(5, 10))
        level = tracemalloc.get_traced_memory()[0]
        serve(range(10, 20))
        assert tracemalloc.get_traced_memory()[0] - level < 75_000
        assert len(nlp.vocab.strings) == strings
    finally:
        tracemalloc.stop()
        for shim in tagger_and_ner:
            shim.use(shim.network)


@pytest.mark.parametrize("name", ["ner", "tagger"])
def test_an_untrained_component_says_how_to_train_it(name):
    nlp = samples.untrained(name)
    with pytest.raises(TaskoovError, match="not trained.*taskoov train"):
        nlp("Kalomi left .")
    with pytest.raises(TaskoovError, match="not trained"):
        nlp.update(samples.examples(nlp, 1))
    nlp.initialize()
    with pytest.raises(TaskoovError, match="not trained"):
        list(nlp.pipe(["Kalomi left ."]))


@pytest.mark.parametrize(
    "name, setting, message",
    [
        ("ner", {"threshold": 1.5}, "threshold is 1.5; expected a number from 0 to 1"),
        ("ner", {"patience": "3"}, "patience is '3'; expected a whole number"),
        ("ner", {"replace_below": -1}, "replace_below is -1"),
        ("ner", {"model": {"encoder": {"width": 0}}}, "width is 0"),
        ("ner", {"model": {"oov": {"max_hidden": 0}}}, "max_hidden is 0"),
        ("ner", {"model": {"@architectures": "spacy_taskoov.BiLSTM.v1"}}, "Labeller.v1|Model"),
        ("tagger", {"attribute": "lemma"}, "attribute is 'lemma'; expected one of 'tag'"),
        ("tagger", {"overwrite": "no"}, "overwrite"),
    ],
)
def test_bad_settings_are_refused_when_the_component_is_made(name, setting, message):
    with pytest.raises(ValueError, match=message):
        spacy.blank("en").add_pipe(f"taskoov_{name}", config=setting)
