import numpy as np
import pytest
import spacy
from memory_samples import (
    ENCODER,
    MEAN,
    add_upstream,
    examples,
    labelled,
    memory_pipeline,
    require_encoder,
    sentences,
)

SPANS = {"@span_getters": "spacy-transformers.strided_spans.v1", "window": 64, "stride": 48}


def listening_pipeline(upstream):
    """The memory is the last listener, so the tagger's gradient depends on its answer."""
    nlp = spacy.blank("en")
    listener = add_upstream(nlp, upstream)
    tagger = {"@architectures": "spacy.Tagger.v2", "tok2vec": listener}
    nlp.add_pipe("tagger", config={"model": tagger})
    memory = nlp.add_pipe("pooled_memory", config={"model": listener, "scope": "frozen"})
    train = labelled(nlp, sentences(6))
    nlp.initialize(lambda: train)
    return nlp, memory, train


@pytest.mark.parametrize("upstream", ["tok2vec", "transformer"])
def test_a_listener_feeds_the_memory_and_its_upstream_still_learns(upstream):
    nlp, memory, train = listening_pipeline(upstream)
    before = nlp("Quorvane left")._.pooled_vectors
    assert before.shape == (2, memory.width) and before.any()
    nlp.update(train)
    nlp.update([*examples(nlp, [[]]), *train])
    first = memory.recall(".")
    for _ in range(3):
        nlp.update(train)
    assert not np.allclose(nlp("Quorvane left")._.pooled_vectors, before)
    assert first[0] == memory.recall(".")[0] == 6
    assert not np.allclose(first[1], memory.recall(".")[1])
    docs = list(nlp.pipe(["", "Kalo\nleft"]))
    assert [doc._.pooled_vectors.any(axis=1).tolist() for doc in docs] == [[], [True, False, True]]


def test_a_tok2vec_transformer_serves_as_it_is():
    require_encoder()
    model = {
        "@architectures": "spacy-transformers.Tok2VecTransformer.v3",
        "name": ENCODER,
        "transformer_config": {"num_hidden_layers": 1},
        "tokenizer_config": {},
        "get_spans": SPANS,
        "pooling": MEAN,
    }
    nlp, memory = memory_pipeline(sentences(4), model, scope="document")
    before = nlp("Kalo left")._.pooled_vectors
    nlp.update(examples(nlp, sentences(4)))
    assert memory.width == 768 and memory.recall(".")[0] == 4
    np.testing.assert_array_equal(nlp("Kalo left")._.pooled_vectors, before)
    assert nlp("")._.pooled_vectors.shape == (0, 768)
