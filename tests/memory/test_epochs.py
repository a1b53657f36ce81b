from spacy_taskoov.memory.epochs import EpochClock


def starts(clock, *batches):
    flags = [flag for batch in batches for flag in clock.starts(batch)]
    return [i for i, flag in enumerate(flags) if flag]


def test_a_known_corpus_ends_exactly_despite_duplicates_and_straddling_batches():
    assert starts(EpochClock([1, 1, 2]), [1], [1], [2, 2], [1, 1, 1]) == [3, 6]


def test_an_epoch_may_leave_texts_out():
    assert starts(EpochClock([1, 2, 3]), [1, 2], [2, 1]) == [2]


def test_an_unknown_corpus_ends_with_a_batch_of_repeats():
    assert starts(EpochClock([1]), [1, 2], [2, 3], [3, 2], [1, 2]) == [4]
