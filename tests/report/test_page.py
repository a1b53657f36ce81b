import json
import re

import pytest
import samples
from spacy.tokens import Doc, DocBin

from spacy_taskoov.corpora.reader import make_example
from spacy_taskoov.errors import TaskoovError

HOSTILE = "<script>alert()</script>\"'><img/src=x>&amp;{x}{{y}}"


@pytest.fixture
def report(evaluate, parse, tmp_path):
    def report(*arguments):
        evaluate(*arguments, "--report", tmp_path / "report.html")
        return parse((tmp_path / "report.html").read_text("utf-8"))

    return report


def text(element):
    return " ".join("".join(element.itertext()).split())


def save(path, *docs):
    DocBin(docs=docs).to_disk(path)
    return path


@pytest.mark.parametrize("flags", [["--adapt"], ["--raw", "--adapt"]])
def test_the_page_has_the_commands_scores(report, both_folder, noisy_file, tmp_path, flags):
    page = report(both_folder, noisy_file, "--output", tmp_path / "scores.json", *flags)
    scores = json.loads((tmp_path / "scores.json").read_text())
    sections = page.findall(".//section")
    for section, (prefix, measure) in zip(sections, [("tag", "acc"), ("ents", "f")], strict=True):
        values = [scores[f"{prefix}_{key}{measure}"] for key in ("", "iv_", "oov_", "unseen_")]
        assert [text(tile) for tile in section.iter("strong")] == [f"{100 * v:.1f}" for v in values]
        rows = section.findall(".//table[@class='labels']/tbody/tr")
        assert {text(row[0]): text(row[2]) for row in rows} == {
            label: f"{100 * row['f']:.1f}" for label, row in scores[f"{prefix}_per_type"].items()
        }
        assert section.findall(".//circle") and section.findall(".//bdi[@class='chip']")
    assert [link.get("href") for link in page.find(".//nav")] == ["#c1", "#c2"]


def test_an_error_shows_both_labellings_and_its_rare_words(report, ner_folder, ner_nlp, tmp_path):
    gold = Doc(ner_nlp.vocab, ["Tugorka", "left", "."], ents=["B-ORG", "O", "O"])
    (card,) = report(ner_folder, save(tmp_path / "one.spacy", gold)).iter("article")
    score = ner_nlp("Tugorka left .").ents[0]._.ent_score
    assert text(card.find("h4")) == "Wrong label sentence 1"
    lines = card.findall(".//div[@class='entities']")
    assert list(map(text, lines)) == ["Tugorka ORG left .", f"Tugorka PER {score:.0%} left ."]
    assert [text(word) for word in lines[0].iter("u")] == ["Tugorka"]
    (explanation,) = ner_nlp.get_pipe("ner").explain(ner_nlp("Tugorka left ."))
    chips = card.findall(".//bdi[@class='chip']")
    assert list(map(text, chips)) == [word for word, _ in explanation.nearest]


def test_a_file_with_no_errors_says_so(report, ner_folder, ner_nlp, tmp_path):
    gold = Doc(ner_nlp.vocab, ["Tugorka", "left", "."], ents=["B-PER", "O", "O"])
    assert "No errors in this file." in text(report(ner_folder, save(tmp_path / "a.spacy", gold)))


def test_a_component_that_finds_nothing_and_has_no_student(report, noisy_file, tmp_path):
    samples.trained("ner", steps=1, threshold=1.0).to_disk(tmp_path / "model")
    page = text(report(tmp_path / "model", noisy_file))
    assert "predicted nothing" in page and "no trained student" in page


def test_a_component_that_the_file_cannot_score_is_named(report, both_folder, tmp_path):
    (tmp_path / "ner.txt").write_text("Tugorka B-PER\nleft O\n. O\n")
    page = report(both_folder, tmp_path / "ner.txt")
    assert len(page.findall(".//section")) == 1
    assert "Not scored" in text(page.find(".//header"))


@pytest.mark.parametrize("name", ["ner", "tagger"])
def test_users_text_stays_text(report, tmp_path, name):
    nlp = samples.untrained(name, replace_below=1)

    def gold(rare, label):
        labels = [HOSTILE] * 10 + [label]
        words = [HOSTILE] * 5 + ["a<img"] * 5 + [rare]  # A pipeline keeps no long word.
        return Doc(nlp.vocab, words, tags=labels, ents=[f"B-{label}" for label in labels])

    data = [make_example(gold("left", HOSTILE))]
    nlp.initialize(lambda: data)
    samples.update(nlp, data, 5)
    nlp.get_pipe(name).start_student()
    samples.update(nlp, data, 60)
    nlp.to_disk(model := tmp_path / "<script>model")
    golds = [gold(f"\x01{HOSTILE}", f"</select>{HOSTILE[:30]}"), gold("Oda", "PER")]
    page = report(model, save(tmp_path / "<script>'\"&.spacy", *golds), "--adapt")

    assert len(list(page.iter("script"))) == 1 and not list(page.iter("img"))
    assert text(page.find(".//title")) == "Evaluation on <script>'\"&.spacy"
    assert "<script>model" in text(page.find(".//header"))
    for place in (".//mark", ".//option[.!='All']", ".//tbody/tr/th"):
        assert any(HOSTILE in text(element) for element in page.findall(place)), place
    assert "a<img" in map(text, page.findall(".//bdi[@class='chip']"))
    assert all(HOSTILE in card.get("data-text") for card in page.iter("article"))


def test_the_page_needs_nothing_else_and_never_varies(evaluate, ner_folder, noisy_file, tmp_path):
    for name in "ab":
        evaluate(ner_folder, noisy_file, "--report", tmp_path / "new" / name)
    html = (tmp_path / "new" / "a").read_text("utf-8")
    assert html == (tmp_path / "new" / "b").read_text("utf-8")
    assert not re.search(r'https?:|src=|url\(|@import|href="[^#]', html)


def test_the_list_of_errors_is_limited(report, ner_folder, noisy_file, monkeypatch):
    whole = report(ner_folder, noisy_file)
    monkeypatch.setattr("spacy_taskoov.report.section._ERRORS", 12)
    page = report(ner_folder, noisy_file)
    assert len(list(page.iter("article"))) == 12
    assert f"Of {len(list(whole.iter('article')))} errors, 12 are listed" in text(page)
    assert list(map(text, page.iter("option"))) == list(map(text, whole.iter("option")))


def test_long_words_and_spans_are_cut(report, ner_folder, ner_nlp, tmp_path):
    words = ["x" * 10_000, *["left"] * 3000]
    gold = Doc(ner_nlp.vocab, words, ents=["B-PER", *["I-PER"] * 3000])
    (card,) = report(ner_folder, save(tmp_path / "long.spacy", gold)).iter("article")
    assert "xxx…" in text(card) and len(text(card)) < 2000


def test_a_failure_keeps_the_old_page(evaluate, ner_folder, noisy_file, tmp_path, monkeypatch):
    (page := tmp_path / "report.html").write_text("old")
    monkeypatch.setattr("spacy_taskoov.report.result.score_section", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        evaluate(ner_folder, noisy_file, "--report", page, "--overwrite")
    assert list(tmp_path.iterdir()) == [page] and page.read_text() == "old"


def test_bad_targets_are_refused(evaluate, ner_folder, noisy_file, tmp_path):
    for flags, message in [
        (["--report", noisy_file], "would replace the input"),
        (["--report", tmp_path], "is a folder"),
        (["--report", tmp_path / "a", "--output", tmp_path / "a"], "both --output and --report"),
    ]:
        with pytest.raises(TaskoovError, match=message):
            evaluate(ner_folder, noisy_file, *flags)
