"""The commands of docs/few-labels.md: the distilled preset, and training with no labels."""

import random
import re

import numpy as np
import pytest
import samples
import spacy
import torch

from spacy_taskoov.annotators import heads, word_states
from spacy_taskoov.annotators.lists import by_label, label_from_lists
from spacy_taskoov.annotators.transformer import CACHE
from spacy_taskoov.nn.decoders import CrfDecoder
from spacy_taskoov.nn.labelled_text import LabelledText, unlabelled
from spacy_taskoov.runtime.name_lists import NameLists
from spacy_taskoov.text.names import ListId, NameList, name_key
from spacy_taskoov.text.schemes import BiluoScheme

TINY = samples.tiny_flags("ner")
LETTERS = "abcdefghijklmnopqrstuvwxyz"


def drug_text(count=150):
    """Sentences, the drugs in them, and other words that are just as rare."""
    rng = random.Random(0)
    stems = ["".join(rng.choices(LETTERS, k=5)) for _ in range(2 * count)]
    drugs, others = [f"{s}ine" for s in stems[:count]], [f"{s}er" for s in stems[count:]]
    lines = [f"she took {d} with the {o} ." for d, o in zip(drugs, others, strict=True)]
    lines += [f"the {o} said {d} helps ." for d, o in zip(drugs, others[::-1], strict=True)]
    return lines, drugs


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """A tiny BERT with random weights, which reads letter by letter."""
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("encoder")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *(f"##{c}" for c in LETTERS)]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.BertConfig(vocab_size=len(pieces), num_hidden_layers=1, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


def test_soft_labels_train_a_decoder_towards_their_probabilities():
    scheme = BiluoScheme(["A"])
    wanted = np.array([[0.7, 0, 0, 0, 0.3], [0.1, 0, 0, 0, 0.9]], np.float32)
    text = LabelledText(unlabelled([["a"], ["b"]], scheme), scheme, [wanted[:1], wanted[1:]])
    batch, decoder = text.take(2, 0.0), CrfDecoder(input_width=1, scheme=scheme)
    assert batch.tags.tolist() == [0, 4]
    emissions = torch.zeros(2, 5)
    for _ in range(100):
        loss = decoder.soft_loss(emissions.requires_grad_(), batch.targets, batch.lengths)
        emissions = (emissions - torch.autograd.grad(loss, emissions)[0]).detach()
    learned = decoder.export().marginals(emissions.numpy(), batch.lengths)
    assert learned == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_a_list_finds_the_names_that_it_lacks_and_knows_how_complete_it_is(share):
    (lines, drugs), scheme = drug_text(), BiluoScheme(["drugs"])
    names = NameList(keys=set(map(name_key, [*drugs[: int(share * len(drugs))], "the"])))
    text = unlabelled([line.split() for line in lines], scheme)
    torch.manual_seed(0)
    found = label_from_lists(text, NameLists.build(by_label({ListId("drugs"): names}), "en"))
    words = [text.words[i] for i in text.index[scheme.spans(found.tags).starts]]
    assert set(words) <= set(drugs) and len(set(words)) > 0.9 * len(drugs)
    assert found.completeness == pytest.approx(share, abs=0.2)


def test_a_first_model_needs_no_labels_and_training_goes_on_from_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lines, drugs = drug_text()
    (tmp_path / "raw.txt").write_text("\n".join(lines))
    (tmp_path / "drugs.txt").write_text("\n".join(drugs[:5]))
    command = ["train", "--task", "ner", "--lang", "en", "--text", "raw.txt", "-o", "first", *TINY]
    assert "--text and --names" in samples.taskoov(*command)
    assert "holds 5 of the listed names" in samples.taskoov(*command, "--names", "drugs.txt")
    (tmp_path / "drugs.txt").write_text("\n".join(drugs[:50]))
    assert samples.taskoov(*command, "--names", "drugs.txt") == 0
    log, nlp = capsys.readouterr().out, spacy.load("first/model-best")
    assert re.search(r" 2  '\w+ine'  drugs", log) and "--most-uncertain" in log and "F1" not in log
    assert [(e.text, e.label_) for e in nlp("she took zorkine with the baker .").ents] == [
        ("zorkine", "drugs")
    ]
    assert not nlp.get_pipe("ner").lexicon.counts.total() and not nlp.meta.get("performance")
    corrected = (f"she O\ntook O\n{drug} B-drugs\n. O\n" for drug in drugs[-20:])
    (tmp_path / "corrected.conll").write_text("\n".join(corrected))
    going_on = ["--task", "ner", "--from", "first", "-o", "better", "--training.max_steps", 10]
    assert samples.taskoov("train", "corrected.conll", *going_on) == 0
    assert spacy.load("better/model-best").get_pipe("ner").lexicon.count("took") == 20


def test_the_distilled_preset_goes_on_after_a_stop(encoder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(heads, "_RATE", 0.03)  # They have only as many steps as the student.
    monkeypatch.delenv("TASKOOV_CACHE_DIR", raising=False)
    samples.write_conllu(tmp_path / "train.conllu", 80, seed=1)
    (tmp_path / "raw.txt").write_text("\n".join(samples.texts(200, seed=3)))
    command = ["train", "train.conllu", "--task", "ner", "--preset", "distilled", "-o", "m", *TINY]
    assert "Add --text" in samples.taskoov(*command)
    command += ["--text", "raw.txt", "--encoder-model"]
    assert "Cannot load the encoder" in samples.taskoov(*command, tmp_path)
    assert "Training data" not in capsys.readouterr().out

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(heads.Heads, "probabilities", stop)
        assert samples.taskoov(*command, encoder) == 130
    assert (tmp_path / "m" / CACHE).is_dir()
    read, embed = [], word_states.embed
    monkeypatch.setattr(word_states, "embed", lambda e, t, *a: read.extend(t) or embed(e, t, *a))
    monkeypatch.setattr(word_states, "_TRIAL_WORDS", 1)
    assert samples.taskoov(*command, encoder) == 0
    log, nlp = capsys.readouterr().out, spacy.load("m/model-best")
    assert len(read) == 1 and not (tmp_path / "m" / CACHE).exists()
    assert "should take about" in log and "An estimate for new text" in log
    assert float(re.search(r"annotator's own F1 is an estimated ([\d.]+),", log)[1]) > 50
    assert nlp.pipe_names == ["ner"] and "pieces" in nlp.get_pipe("ner").network.states
    assert nlp.evaluate(samples.examples(nlp, 50, 4))["ents_f"] > 0.5
