import time
from concurrent.futures import ThreadPoolExecutor
from functools import partialmethod
from pathlib import Path

import pytest
import samples
import spacy

import spacy_taskoov
from spacy_taskoov.memory.text_memory import TextMemory
from spacy_taskoov.pipeline.name_lists import lists_of


def test_two_threads_adapt_one_pipeline(ner_folder, monkeypatch):
    nlp, read = spacy.load(ner_folder), TextMemory.read

    def read_slowly(*arguments):
        time.sleep(0.5)  # Long enough for the other thread to start from the same memory.
        return read(*arguments)

    def adapt(name):
        spacy_taskoov.adapt(nlp, [f"we met {name} ."], quiet=True)

    monkeypatch.setattr(TextMemory, "read", read_slowly)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(adapt, ["Quorvane", "Zorvalex"]))
    rows = nlp.get_pipe("ner").explain(nlp("Quorvane met Zorvalex"))
    assert [row.mentions for row in rows] == [1, 1]


@pytest.mark.filterwarnings("ignore:.*another language")
def test_past_the_caps_more_words_save_no_more_bytes(ner_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(TextMemory, "read", partialmethod(TextMemory.read, max_words=50))
    monkeypatch.setattr("spacy_taskoov.memory.text_memory.MAX_SENTENCES", 50)

    def saved_bytes(count):
        words = ("".join(chr(97 + int(digit)) for digit in str(n)) for n in range(count))
        text, output = [f"we met the {word} ." for word in words], tmp_path / str(count)
        spacy_taskoov.adapt(ner_folder, text, output=output, quiet=True)
        return sum(file.stat().st_size for file in output.rglob("*") if file.is_file())

    assert abs(saved_bytes(1000) - saved_bytes(100)) < 20  # The checksums' digits may differ.


def test_crossval_resumes_whatever_its_strings_happen_to_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    file = samples.write_conll(tmp_path / "a.conll", 30)
    brief = samples.tiny_overrides("ner") | {"training.max_steps": 4}
    for _ in range(2):
        text = samples.gold_docs(spacy.blank("en").vocab, 20, seed=1)  # They hold the token ".".
        spacy_taskoov.crossval(
            file, task="ner", folds=2, workers=1, output="ner", text=text, overrides=brief
        )
    assert "2 of 2 folds are done already." in capsys.readouterr().out


def test_adapt_takes_names_from_the_column_that_is_asked_for(tmp_path, capsys):
    model = Path(__file__).parents[1] / "fixtures" / "0.1.2" / "names"
    table = tmp_path / f"{lists_of(spacy.load(model).get_pipe('ner').network).ids[0].file}.csv"
    table.write_text("name,owner\nNordvik Bank,Oda Kim\nQuorvane Group,Ilse Brandvold\n")
    flags = ["--names", table, "--name-column", "owner", "--output", tmp_path / "new"]
    assert not samples.taskoov("adapt", model, *flags)
    printed = capsys.readouterr().out
    assert "2 of them new" in printed and "Oda Kim" in printed and "Nordvik" not in printed
