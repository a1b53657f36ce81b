"""`--names`: lists for a new labeller, or more names for the lists of a trained one."""

from collections.abc import Sequence

from spacy_taskoov.corpora import Findings
from spacy_taskoov.corpora.names.given import UNNAMED, GivenNames
from spacy_taskoov.corpora.names.lists import describe_reading
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.name_lists import lists_of, with_lists
from spacy_taskoov.runtime.name_lists import NameLists
from spacy_taskoov.text.names import ListId, NameList
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.overrides import check_values


def take_names(options: RunOptions, trained: Labeller | None) -> None:
    """Refuse bad lists before any work is done. A labeller that trains on gets the names now."""
    if not options.names:
        return
    if options.preset.startswith("paper"):
        raise TaskoovError(
            f"The {options.preset} preset keeps to its paper, which has no name lists. Choose "
            "another preset, or leave out --names."
        )
    if trained:
        options.say(*AddedNames(options.names, [trained]).apply())
        return
    for path in options.names.paths:
        check_values({"names": str(path.absolute())})
    lists = options.names.read(findings := Findings())  # `initialize` gives the warnings.
    options.say(*findings.detected.get("names", ()))
    sizes = (f"{key} ({len(own.keys) + len(own.patterns):,})" for key, own in lists.items())
    options.say(f"Name lists: {', '.join(sizes)}.")


class AddedNames:
    """Reads and checks the names at once. Nothing changes until `apply`."""

    def __init__(self, names: GivenNames, labellers: Sequence[Labeller]) -> None:
        self._findings = Findings()
        added = names.read(self._findings)
        trained = [(each, lists) for each in labellers if (lists := lists_of(each.network))]
        ids = list(dict.fromkeys(key for _, lists in trained for key in lists.ids))
        if len(ids) == 1 and names.entries and list(added) == [ListId(UNNAMED)]:
            added = {ids[0]: added[ListId(UNNAMED)]}
        additions = [(_trained_list(key, own, ids), own) for key, own in added.items()]
        self._changes: list[tuple[Labeller, NameLists, NameLists]] = []
        for labeller, lists in trained:
            as_read = labeller.layout.names_as_read
            if its_own := [(key, as_read(own)) for key, own in additions if key in lists.ids]:
                self._changes.append((labeller, lists, lists.extended(its_own)))

    def apply(self) -> list[str]:
        """Give the labellers their longer lists, and return lines that say what changed."""
        lines = []
        for labeller, old, new in self._changes:
            labeller.use_adapted(with_lists(labeller.network, new))
            sizes = zip(new.ids, old.sizes, new.sizes, strict=True)
            grown = [
                f"{key} has {b:,} names, {b - a:,} of them new" for key, a, b in sizes if b > a
            ]
            lines.append(f"{labeller.name}: {'; '.join(grown) or 'the lists had all these names'}.")
        return [*lines, *describe_reading(self._findings)]


def _trained_list(key: ListId, names: NameList, ids: Sequence[ListId]) -> ListId:
    """The list with this file name and label, or else the only one that is called by either."""
    called = (key.label or key.file).casefold()
    by_label = [known for known in ids if (known.label or known.file).casefold() == called]
    by_file = [k for k in ids if k.file == key.file and not (k.label and key.label)]
    for candidates in ([key] if key in ids else []), by_label, by_file:
        if len(candidates) == 1:
            return candidates[0]
    if not ids:
        raise TaskoovError(
            f"{names.place}: the model was trained with no name lists, so it has none to add "
            f"{str(key)!r} to. Train it again with --names."
        )
    raise TaskoovError(
        f"{names.place}: the model has no list {str(key)!r}. It has {', '.join(map(str, ids))}. To "
        "add to one, use its file name and its label. A new list needs training with --names."
    )
