import pytest

from spacy_taskoov.text.lexicon import Lexicon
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


def test_shapes():
    words = ("left", "Ana", "NATO", "McCoy-3", "a.b.c.d.e.f")
    assert [shape(word) for word in words] == ["x", "Xx", "X", "XxXx-d", "x.x.x.x."]
