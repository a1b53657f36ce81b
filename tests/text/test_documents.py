"""From a document's text to the words that a network sees."""

import pickle
import textwrap

import pytest
import samples
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.training import Example

from spacy_taskoov.corpora.align.tokenizers import choose_tokenizer
from spacy_taskoov.corpora.given import read_corpus
from spacy_taskoov.models.document_tokenizer import (
    DOCUMENT_TOKENIZER,
    make_document_tokenizer,
    use_our_tokenizer,
)
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.tasks import get_task
from spacy_taskoov.text.layout import BOUNDARIES, HIDDEN, Layout, is_ordinary
from spacy_taskoov.text.markup import markup_kind
from spacy_taskoov.text.schemes import OUTSIDE

PROSE = (
    "The letter was written last spring, in some haste, by Maria Velmore, who had by then left her "
    "post and gone to live in Port Quellby with her family and the two dogs that she had kept"
)
NO_MARKS_KNOWN = Layout(known_marks=frozenset())


def blank(**settings):
    return spacy.blank(
        "en", config={"nlp": {"tokenizer": {"@tokenizers": DOCUMENT_TOKENIZER, **settings}}}
    )


@pytest.fixture(scope="module")
def nlp():
    return blank()


def seen(nlp, text, layout=Layout()):  # noqa: B008
    """The words between spaces, with ¶ at each boundary."""
    doc = nlp.make_doc(text)
    assert doc.text == text
    batch = DocTokens([doc], layout=layout).batch()
    words = iter(batch.words[i] for i in batch.index)
    return " ¶ ".join(" ".join(next(words) for _ in range(size)) for size in batch.lengths)


@pytest.mark.parametrize(
    "name",
    ["<b>Oda Velm</b>", '<a href="x y">Oda</a> Velm<sup>2</sup>', "[Oda Velm](https://x.org/a_(b))"]
    + ["**Oda Velm**", "_Oda Velm_", "`Oda Velm`", "[[Oda Velm]]", "\\emph{Oda Velm}\\cite{a}"]
    + ["Oda Velm[1][2,3]", "Oda Velm[^a]", "Oda Velm¹²", "Oda Velm†", "Oda® Velm™"]
    + ["Oda&nbsp;V&#101;lm"]
    + ["\0Oda Ve\0lm(cid:3)", "Oda Ve-\nlm", "Oda Ve\u00ad\r\nlm", "Oda Ve- lm"]
    + ["<name>Oda <!-- or <i>Ida</i> -->Velm</name><script>a<b</script>"],
)
def test_markup_is_hidden_and_words_are_whole(nlp, name):
    assert seen(nlp, f"We met {name} today.") == "We met Oda Velm today ."


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Velm(2019)said", "Velm ( 2019 ) said"),
        ("Velm?So Velm;and Velm,1 Velm—who", "Velm ? So Velm ; and Velm , 1 Velm - who"),
        ("SEEN:03/04/21 NATO.The Quellby.12", "SEEN : 03/04/21 NATO . The Quellby . 12"),
        ("&quot;Velm&quot;said AT&amp;T", '" Velm " said AT&T'),
        ("&amp;quot;Velm&amp;quot; &amp; co", '" Velm " & co'),
        ("<Quellby> <Oda Velm> <b>Velm</b>'s", "< Quellby > < Oda Velm > Velm 's"),
        ("pre- and post-war", "pre - and post - war"),
        ("in Quellby- he said", "in Quellby - he said"),
        ("well-\nknown, as well-known", "well - known , as well - known"),
        ("Velm(a.b@c.org),https://x.org/?q[0]=a;b", "Velm ( a.b@c.org ) , https://x.org/?q[0]=a;b"),
    ],
)
def test_marks_are_cut_from_the_words_that_they_touch(nlp, text, words):
    assert seen(nlp, text) == words


def test_what_spacy_keeps_whole_stays_whole(nlp):
    text = "At 12:30 on 3/4/21, e.g. @a_b paid $1,000.50 w/o tax for 5 m² :-) ^_^ <3 (x.org/a?b=1)."
    assert [t.text for t in nlp(text)] == [t.text for t in spacy.blank("en")(text)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Oda Velm\nKim Orsin\nIlse", "Oda Velm ¶ Kim Orsin ¶ Ilse"),
        (
            "to Quellby\r\n\r\nOda\tKim | Ida • Ana<br>Eva",
            "to Quellby ¶ Oda ¶ Kim ¶ Ida ¶ Ana ¶ Eva",
        ),
        ("Ilse\nBrandvold  left\r\n", "Ilse Brandvold left"),
        ("# Quellby\nOda left", "# Quellby ¶ Oda left"),
        ("> we met Oda\n> Velm there", "> we met Oda Velm there"),
    ],
)
def test_lists_cells_and_headings_have_boundaries(nlp, text, words):
    assert seen(nlp, text) == words


@pytest.mark.parametrize("width", [28, 60, 72])
def test_wrapped_prose_has_none_wherever_it_starts(nlp, width):
    wrapped = textwrap.fill(PROSE, width)
    for start in (0, wrapped.index("Maria"), wrapped.index("\n") - 3):
        assert "¶" not in seen(nlp, wrapped[start:])
    assert seen(nlp, f"Index\n\nQuellby\n{wrapped}").startswith("Index ¶ Quellby ¶ The letter")


def test_a_network_with_no_rules_hides_only_whitespace(nlp):
    assert seen(nlp, "a *\n\nb | [1]", Layout(rules=None)) == "a * b | [1]"


PARTS = [*"aB1 \n\t-.,:&|*_<>[]()\0\u00ad\u200b\u0301—", "<b>", "&amp;", "&nbsp;", "&#10;", "ab"]


@settings(deadline=None, max_examples=300, derandomize=True)
@given(st.lists(st.sampled_from(PARTS), max_size=10).map("".join))
def test_the_text_never_changes(nlp, text):
    assert "  " not in seen(nlp, text)


def test_regular_cuts_are_learned_from_an_export_and_saved(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        '{"text": "Take 5mcg of it", "label": [[5, 6, "DOSE"]]}\n'
        '{"text": "Take 20units daily", "label": [[5, 7, "DOSE"]]}\n'
        '{"text": "SEEN:03/04/21 by OdaVelm", "label": [[5, 13, "DATE"], [17, 20, "PER"]]}\n'
    )
    docs = list(read_corpus(tmp_path / "a.jsonl", task="ner", lang="en"))
    assert [span.text for doc in docs for span in doc.ents] == ["5", "20", "03/04/21", "Oda"]
    config = choose_tokenizer(docs, "en", get_task("ner"))
    assert config["cuts"] == ["digit|lower"]
    blank(cuts=config["cuts"]).to_disk(tmp_path / "nlp")
    tokenizer = pickle.loads(pickle.dumps(spacy.load(tmp_path / "nlp").tokenizer))
    assert [token.text for token in tokenizer("7iu a1b@c.org")] == ["7", "iu", "a1b@c.org"]


def test_labels_on_markup_or_across_breaks_change_the_stored_rules():
    trained, loaded = blank(), blank()
    text = "Send [1] to\n\nElm Road\nQuellby\nNorway"
    entities = [(5, 8, "CITATION"), (13, len(text), "ADDRESS")]
    examples = [Example.from_dict(trained.make_doc(text), {"entities": entities})] * 2
    trained.add_pipe("taskoov_ner").initialize(lambda: examples, nlp=trained)
    loaded.add_pipe("taskoov_ner").from_bytes(trained.get_pipe("taskoov_ner").to_bytes())
    assert (HIDDEN | BOUNDARIES) - loaded.get_pipe("taskoov_ner").layout.rules == {
        "footnote",
        "line",
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Velm?So, Velm!So", "Velm . So , Velm . So"),
        ("[Oda Velm] or <Quellby>", "( Oda Velm ) or ( Quellby )"),
        ("Velm😀 Oda→Quellby", "Velm , Oda , Quellby"),
        ("at 'Port Quellby', (‘Oda’s inn’)", "at Port Quellby , ( Oda 's inn )"),
        ("the Velms' and Kims' 5° or 9%", "the Velms ' and Kims ' 5 ° or 9 %"),
    ],
)
def test_a_mark_that_the_labels_did_not_teach_is_read_as_a_common_one(nlp, text, words):
    assert seen(nlp, text, NO_MARKS_KNOWN) == words


def test_marks_that_are_common_or_labelled_are_read_as_they_are():
    trained, loaded = blank(), blank()
    examples = [Example.from_dict(trained.make_doc("[sic] ?"), {"entities": [(0, 5, "ORG")]})]
    examples += [Example.from_dict(trained.make_doc("Who ?"), {"entities": []})] * 20
    labelled = {"entities": [(0, 7, "ORG"), (11, 16, "SHIP")], "tags": ["X"] * 6}
    examples += [Example.from_dict(trained.make_doc("Quorva! at 'Oda'"), labelled)] * 5
    for name in ("taskoov_ner", "taskoov_tagger"):
        trained.add_pipe(name).initialize(lambda: examples, nlp=trained)
        loaded.add_pipe(name).from_bytes(trained.get_pipe(name).to_bytes())
    ner, tagger = (component.layout for _, component in loaded.pipeline)
    assert seen(loaded, "'Oda' ? ! [ 😀", ner) == "' Oda ' ? ! ( ,"
    assert seen(loaded, "'Oda' ? ! [ 😀", tagger) == "' Oda ' ? ! [ 😀"


def test_only_an_untouched_tokenizer_is_replaced():
    plain, changed = spacy.blank("xx"), spacy.blank("xx")
    changed.tokenizer.add_special_case("ab", [{"ORTH": "a"}, {"ORTH": "b"}])
    for nlp in (plain, changed):
        use_our_tokenizer(nlp)
    assert (len(plain("a|b")), len(changed("a|b"))) == (3, 1)
    assert plain.config["nlp"]["tokenizer"]["@tokenizers"] == DOCUMENT_TOKENIZER


@pytest.mark.parametrize("separator", ["\n", "\n\n", "\t", " | ", "<br>"])
def test_names_in_a_list_are_found_as_between_commas(ner_folder, separator):
    nlp = spacy.load(ner_folder)
    nlp.tokenizer = make_document_tokenizer()(nlp)
    names = [span.text for doc in nlp.pipe(samples.texts(20)) for span in doc.ents]
    doc = nlp(separator.join(names))
    assert doc.ents and all(separator not in span.text for span in doc.ents)
    _, batch = nlp.get_pipe("ner").request([nlp.make_doc(doc.text)])[:2]
    words = [batch.words[i] for i in batch.index]
    assert " ".join(words) == " , ".join(names) and len(batch.lengths) == 1
    assert [tag == OUTSIDE for tag in batch.tags] == [word == "," for word in words]


def test_no_span_of_any_level_crosses_a_boundary():
    nlp = blank()
    example = Example.from_dict(
        nlp.make_doc("a b c"), {"spans": {"sc": [(0, 5, "X"), (0, 3, "Y")]}}
    )
    nlp.add_pipe("taskoov_spancat", config={"recall_bias": 20}).initialize(
        lambda: [example], nlp=nlp
    )
    doc = nlp("a b\tc a\tb")
    spans = doc.spans["sc"]
    assert spans and all("\t" not in span.text for span in spans)


def test_no_ordinary_token_is_markup_or_is_changed():
    characters = [*map(chr, range(0x500))]
    tokens = [first + second for first in ["", *characters[:128]] for second in characters]
    ordinary = [*filter(is_ordinary, [*tokens, "@a_b", "a&amp;b", "a(cid:3)", ":-|", "a- bc"])]
    assert {"é", "Я", "a!", "@a_b"} <= set(ordinary)
    assert not any(map(markup_kind, ordinary))
    assert [*map(NO_MARKS_KNOWN.word, ordinary)] == ordinary
