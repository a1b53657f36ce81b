import pytest

from spacy_taskoov.text.corrections import corrected
from spacy_taskoov.text.identity import word_hash
from spacy_taskoov.text.lexicon import Lexicon
from spacy_taskoov.text.vocabulary import Vocabulary
from spacy_taskoov.text.words import normalize, shape


@pytest.mark.parametrize(
    "one, other, same",
    [
        ("Porto", "PORTO", True),
        ("МОСКВА", "Москва", True),
        ("1999", "7", True),
        ("B52s", "b2s", True),
        ("3.14", "314", False),
        ("https://a.example/x", "WWW.b.example", True),
        ("http", "http://a.example", False),
    ],
)
def test_case_digits_and_urls_are_folded(one, other, same):
    assert (normalize(one) == normalize(other)) == same


def test_oov_is_fewer_than_five_and_unseen_is_none():
    lexicon = Lexicon()
    lexicon.add(["Ana", "ana", "ANA", "Bo"])
    lexicon.add({"Ana": 2, "bo": 3})
    words = ("ana", "Bo", "Cy")
    assert [lexicon.count(word) for word in words] == [5, 4, 0]
    assert [lexicon.is_oov(word) for word in words] == [False, True, True]
    assert [lexicon.is_unseen(word) for word in words] == [False, False, True]


PRIVATE = ["Oda.Kim@firm.example", "oda7@7mail.example", "firm.example/plans", "ftp://files"]
PRIVATE += ["/home/oda/plans", "C:\\Users\\Oda", "sk-9f8ab7c", "long" * 11]
ORDINARY = ["@oda", "and/or", "1/2/2020", "IL-2R", "H2SO4", "1,2,3-triol", "e.g.", "mg/kg/day"]


def test_addresses_paths_and_keys_are_counted_but_held_by_hash():
    lexicon = Lexicon()
    lexicon.add(2 * (PRIVATE + ORDINARY))
    assert {lexicon.count(word) for word in PRIVATE + ORDINARY} == {2}
    assert list(filter(None, lexicon.spellings())) == sorted(map(normalize, ORDINARY))
    assert set(lexicon.hashes()) == {word_hash(normalize(word)) for word in PRIVATE + ORDINARY}


def test_the_stored_hash_never_changes():
    assert word_hash("zoë") == -2130858459561315502


def test_a_hashed_word_has_a_row_and_is_no_relative_until_it_is_labelled():
    sizes = {"ngram_length": 4, "ngram_min_words": 1}
    vocabulary = Vocabulary().extended({("porto", 1): 1}, **sizes)
    vocabulary = vocabulary.with_text_words({("Nordvik", 1): 4})

    def relatives_of(word):
        spelled = vocabulary.spell([word])
        return set(vocabulary.relatives.find(spelled.keys, spelled.ids)[0][0]) - {0}

    spelled = vocabulary.spell(["NORDVIK"])
    assert (spelled.ids[0], spelled.counts[0], relatives_of("nordviks")) == (2, 0, set())
    assert vocabulary.label_counts.entries(spelled.ids)[2].tolist() == [4, 4]  # By case, by tag.
    assert "nord" not in str(vocabulary.to_dict())
    vocabulary = vocabulary.extended({("Nordvik", 1): 3}, **sizes)
    assert vocabulary.lexicon.counts == {"porto": 1, "nordvik": 3}
    assert relatives_of("nordviks") == {2}


def test_gold_labels_that_come_again_leave_the_counts_from_text_alone():
    gold = {("Oda", 1): 2}
    vocabulary = Vocabulary().extended(gold, ngram_length=1, ngram_min_words=1)
    vocabulary = vocabulary.with_text_words({("Oda", 2): 3})
    assert corrected(vocabulary, gold).label_counts.counts.tolist() == [5, 2, 3]


def test_shapes():
    words = ("left", "Ana", "NATO", "McCoy-3", "a.b.c.d.e.f")
    assert [shape(word) for word in words] == ["x", "Xx", "X", "XxXx-d", "x.x.x.x."]
