import torch
from memory_samples import sentences

from spacy_taskoov.nn.char_lm.model import CharLM, as_line
from spacy_taskoov.nn.char_lm.training import CharLMTrainer, train_on_texts


@torch.no_grad()
def test_words_are_read_at_the_spaces_around_them():
    model = CharLM.seeded("\n abc", 4, 0)
    texts = [["ab", "c"], ["cab", "b a", "🙂", "aa"], ["b"]]
    expected = []
    for words in texts:
        for i in range(len(words)):
            up_to = "\n " + " ".join(words[: i + 1]) + " "
            back_to = (" " + " ".join(words[i:]) + " \n")[::-1]
            ahead = model.ahead(torch.from_numpy(model.ids(up_to))[:, None])
            behind = model.behind(torch.from_numpy(model.ids(back_to))[:, None])
            expected.append(torch.cat([ahead[-1, 0], behind[-1, 0]]))
    actual = model.encode([model.split(words) for words in texts])
    torch.testing.assert_close(actual, torch.stack(expected))


def test_training_lowers_perplexity_repeatably_and_leaves_the_random_state_alone():
    def train():
        return train_on_texts(sentences(300), hidden_width=16, epochs=10, device="cpu")

    before = torch.get_rng_state()
    model = train()
    assert torch.equal(before, torch.get_rng_state())
    torch.testing.assert_close(model.state_dict(), train().state_dict(), rtol=0, atol=0)
    held_out = "".join(map(as_line, sentences(30, seed=1)))
    untrained = CharLM.seeded(model.alphabet, 16, 0)
    assert (
        CharLMTrainer(model).perplexity(held_out)
        < CharLMTrainer(untrained).perplexity(held_out) / 2
    )
