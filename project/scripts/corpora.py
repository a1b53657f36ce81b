"""The corpora known by name: the sample, and public ones pinned in corpora.tsv."""

import csv
import hashlib
import json
from dataclasses import asdict, dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from spacy_taskoov.errors import TaskoovError, check_choice
from spacy_taskoov.files import replacing

PROJECT = Path(__file__).resolve().parents[1]
SPLITS = ("train", "dev", "test")
SAMPLE = "sample"
READ_TEXT = ("default", "pieces")  # The presets that can learn from unlabelled text.
_GITHUB = "https://raw.githubusercontent.com"
_MAX_BYTES = 64 * 2**20  # Four times the largest pinned file.

Pin = dict[str, str]


@dataclass(frozen=True)
class Corpus:
    name: str
    lang: str
    tasks: tuple[str, ...]
    files: dict[str, Path]  # By split.
    flags: tuple[str, ...] = ()  # How `taskoov` is to read them.
    names: tuple[str, ...] = ()  # The paths of its own name lists.
    text: tuple[str, ...] = ()  # And of its unlabelled text.

    def save(self, path: Path) -> None:
        with replacing(path) as file:
            file.write(json.dumps(asdict(self), default=str, indent=2).encode())

    @classmethod
    def load(cls, path: Path) -> "Corpus":
        saved = json.loads(path.read_text("utf-8"))
        files = {split: Path(file) for split, file in saved["files"].items()}
        lists = {key: tuple(saved.get(key, ())) for key in ("tasks", "flags", "names", "text")}
        return cls(saved["name"], saved["lang"], files=files, **lists)


def _read_pins() -> dict[str, list[Pin]]:
    pins: dict[str, list[Pin]] = {}
    with Path(__file__).with_name("corpora.tsv").open(encoding="utf-8", newline="") as file:
        for pin in csv.DictReader(file, delimiter="\t"):
            pins.setdefault(pin["corpus"], []).append(pin)
    return pins


PINS = _read_pins()


def tasks_of(name: str) -> tuple[str, ...]:
    check_choice("corpus", name, [SAMPLE, *PINS])
    return ("ner", "pos") if name == SAMPLE else (PINS[name][0]["task"],)


def get_corpus(name: str, source: str = "", assets: Path = PROJECT / "assets") -> Corpus:
    """Download what `assets` lacks and verify it, or take the files unverified from a folder.

    `source` is that folder, the address of a mirror of GitHub's raw files, or "" for GitHub.
    """
    tasks = tasks_of(name)
    if name == SAMPLE:
        folder = PROJECT / SAMPLE
        splits = {split: folder / f"{split}.conllu" for split in SPLITS}
        names, text = (str(folder / "names.txt"),), (str(folder / "raw.txt"),)
        return Corpus(name, "en", tasks, splits, names=names, text=text)
    if not source or source.startswith(("http://", "https://")):
        files = [_download(pin, source or _GITHUB, assets / name) for pin in PINS[name]]
    else:
        files = [_find(pin, Path(source).expanduser()) for pin in PINS[name]]
    splits = {pin["split"]: file for pin, file in zip(PINS[name], files, strict=True)}
    names = (str(splits.pop("names")),) if "names" in splits else ()
    return Corpus(name, PINS[name][0]["lang"], tasks, splits, names=names)


def git_blob(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def _find(pin: Pin, folder: Path) -> Path:
    places = [folder / pin["corpus"] / pin["file"], folder / pin["file"]]
    for place in places:
        if place.is_file():
            return place.resolve()
    raise TaskoovError(
        f"{pin['corpus']} needs {places[0].absolute()} or {places[1].absolute()}, and neither "
        "exists. Name another folder as the source, or none to download the corpus."
    )


def _download(pin: Pin, host: str, folder: Path) -> Path:
    path = folder / pin["file"]
    if path.is_file() and git_blob(path.read_bytes()) == pin["git_blob"]:
        return path
    url = "/".join([host.rstrip("/"), pin["github_repo"], pin["commit"], pin["repo_path"]])
    print(f"Downloading {url}", flush=True)
    try:
        with urlopen(url, timeout=60) as response:
            data = response.read(_MAX_BYTES)
    except (OSError, HTTPException) as error:
        raise TaskoovError(
            f"{url}: cannot be downloaded ({error}). Try again, or put the corpus's files in a "
            "folder and name it as the source."
        ) from None
    if (found := git_blob(data)) != pin["git_blob"]:
        raise TaskoovError(
            f"{url}: its git blob id is {found}; expected {pin['git_blob']}. It was not kept."
        )
    with replacing(path) as file:
        file.write(data)
    return path
