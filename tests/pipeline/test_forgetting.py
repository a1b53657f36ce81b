import pytest

from spacy_taskoov.pipeline.learning.forgetting import LabelWatch


def test_the_warning_counts_the_labels_that_it_does_not_name():
    known = [f"L{number:02}" for number in range(30)]
    watch = LabelWatch("ner", known)
    with pytest.warns(UserWarning, match="knows L00, .*, L09 and 20 more, which"):
        for _ in range(5):
            watch.see(["NEW"], known)
