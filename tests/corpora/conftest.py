import pytest

from spacy_taskoov.corpora import Findings, ReadOptions, read_corpus, read_docs


@pytest.fixture(scope="session")
def nlp():
    import spacy

    return spacy.blank("en")


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file whose name says nothing of its format."""

    def save(content, name="data"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def findings():
    return Findings()


@pytest.fixture
def records(save, findings):
    def records(content, task="ner", **options):
        path = save(content) if isinstance(content, str | bytes) else content
        return list(read_corpus(path, ReadOptions(task, **options), findings))

    return records


@pytest.fixture
def read(save, findings, nlp):
    """Each gold sentence as one string: `[Oda Kim]PER left ?unknown`, or `left/VERB`."""

    def read(content, task="ner", **options):
        path = save(content) if isinstance(content, str | bytes) else content
        docs = read_docs(
            path, nlp, ReadOptions(task, **options), by_sentence=True, findings=findings
        )
        return [" ".join(_show(token, task) for token in doc) for doc in docs]

    return read


def _show(token, task):
    if task == "pos":
        return f"{token.text}/{token.tag_}"
    if not token.ent_type_:
        return "?" * (token.ent_iob_ == "") + token.text
    last = token.i + 1 == len(token.doc) or token.nbor().ent_iob_ != "I"
    return "[" * (token.ent_iob_ == "B") + token.text + f"]{token.ent_type_}" * last
