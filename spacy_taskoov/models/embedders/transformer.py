"""The lower layers of a pretrained transformer, frozen, as an embedder."""

import importlib.util
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import torch
from safetensors.torch import load_file
from spacy.util import logger, registry
from torch import Tensor

from spacy_taskoov.errors import TaskoovError, check_choice, check_integer
from spacy_taskoov.models.embedders.cache import Cache
from spacy_taskoov.models.embedders.frozen import Embedder, Words, frozen_embedder
from spacy_taskoov.models.embedders.subword_encoder import SubwordEncoder
from spacy_taskoov.models.pretrained import check_ids, first_line, library_tokenizer, weight_files

TRANSFORMER_KIND = "transformer embedder"

# What torch.compile, DataParallel and training frameworks add to the names of a model's tensors.
_WRAPPERS = re.compile(r"^(?:(?:_orig_mod|module|model)\.)+|(?<=\.)_orig_mod\.")
_TRIAL_WORDS = ["the", "bank", "left", "the", "city", "in", "time"]
_TOLERANCE = 1e-3


@registry.architectures("spacy_taskoov.FrozenTransformer.v1")
def build_frozen_transformer(
    name: str,
    layers: int | None = None,
    width: int | None = 256,
    precision: str = "auto",
    cache_mb: int = 4096,
) -> Embedder:
    """The first `layers` (by default two thirds) of a hub model or a folder, reduced to `width`.

    Only `initialize` reads `name`: the weights are saved with the pipeline.
    """
    if not (isinstance(name, str) and name):
        raise TaskoovError(f"name is {name!r}; expected a model's hub name or folder.")
    if layers is not None:
        check_integer("layers", layers, 1)
    check_choice("precision", precision, ("auto", "float32", "bfloat16"))
    require_transformers("spacy_taskoov.FrozenTransformer.v1")
    return frozen_embedder(
        TransformerRecipe(name, layers, precision), width=width, cache_mb=cache_mb
    )


def require_transformers(user: str) -> None:
    if importlib.util.find_spec("transformers") is None:
        raise TaskoovError(
            f"{user} needs transformers, which is not installed. "
            'Install the `transformers` extra: pip install "spacy-taskoov[transformers]"'
        )


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Automatically, bfloat16 only where the hardware has it: emulated, it is the slower one."""
    if precision != "auto":
        return getattr(torch, precision)
    native = False
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "cpu":
        features: Any = getattr(torch.cpu, "get_capabilities", dict)()
        native = bool(features.get("amx_bf16") or features.get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


@dataclass
class TransformerRecipe:
    name: str
    layers: int | None
    precision: str
    kind: str = TRANSFORMER_KIND

    def build(self, texts: Sequence[Words], cache: Cache, device: torch.device) -> SubwordEncoder:
        logger.info("Loading the encoder %s", self.name)
        try:
            encoder, tokenizer = self._load()
        except TaskoovError:
            raise
        except Exception as error:  # Each architecture fails in its own way.
            raise TaskoovError(
                f"Cannot load the encoder {self.name!r}: {first_line(error)} Expected the hub name "
                "or folder of a text encoder, with safetensors weights and a tokenizer."
            ) from error
        try:
            _compare_with_library(encoder, tokenizer)
        except Exception as error:
            raise TaskoovError(
                f"Cannot use the encoder {self.name!r}, a {encoder.network.config.model_type} "
                f"model. {first_line(error)} Choose one such as BERT, RoBERTa or DeBERTa."
            ) from error
        return self.restore(*encoder.state(), device)

    def restore(
        self, meta: Mapping[str, Any], arrays: Mapping[str, Tensor], device: torch.device
    ) -> SubwordEncoder:
        network, missing = _network(meta["config"], arrays, choose_dtype(self.precision, device))
        if missing:
            raise TaskoovError(
                f"The stored encoder lacks {missing[0]}, which transformers "
                f"{version('transformers')} expects. Install the version that saved it, "
                f"{meta['config'].get('transformers_version')}."
            )
        return SubwordEncoder(
            network=network.to(device), tokenizer=meta["tokenizer"], unknown=meta["unknown"]
        )

    def _load(self) -> tuple[SubwordEncoder, Any]:
        """The encoder in float32 on the CPU, and transformers' own tokenizer."""
        name, config = self.name, self._lower_config()
        weights = {
            _WRAPPERS.sub("", key): tensor
            for file in weight_files(name)
            for key, tensor in load_file(file).items()
        }
        network, missing = _network(config, weights, torch.float32)
        if missing:
            raise TaskoovError(
                f"The encoder {name!r} lacks {len(missing):,} of the weights of a "
                f"{type(network).__name__}, such as {missing[0]}. Its own have names such as "
                f"{min(weights, default=None)}. Save the encoder alone, with `save_pretrained`."
            )
        tokenizer = library_tokenizer(name)
        check_ids(name, tokenizer.backend_tokenizer, network.config.vocab_size)
        source, unknown = tokenizer.backend_tokenizer.to_str(), tokenizer.unk_token_id or 0
        return SubwordEncoder(network=network, tokenizer=source, unknown=unknown), tokenizer

    def _lower_config(self) -> dict[str, Any]:
        """The model's config, cut down to the layers that are kept."""
        from transformers import AutoConfig

        name = self.name
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        depth = getattr(config, "num_hidden_layers", None)
        if depth is None or config.is_encoder_decoder:
            raise TaskoovError(
                f"{name!r} is a {config.model_type} model; expected a text encoder such as BERT "
                "or RoBERTa."
            )
        layers = self.layers or max(1, round(depth * 2 / 3))
        if layers > depth:
            raise TaskoovError(f"layers is {layers}; expected at most {depth}, as {name!r} has.")
        config.num_hidden_layers = layers
        return {  # A list with one setting a layer is cut too.
            key: value[:layers] if isinstance(value, list) and len(value) == depth else value
            for key, value in config.to_dict().items()
        }


def _network(
    settings: Mapping[str, Any], weights: Mapping[str, Tensor], dtype: torch.dtype
) -> tuple[Any, list[str]]:
    """A transformers model, and the names of the weights that it needs and was not given."""
    import transformers

    # A config's choice of implementation can name code on the hub, so it is left out.
    settings = {k: v for k, v in settings.items() if "_implementation" not in k}
    config = transformers.CONFIG_MAPPING[settings["model_type"]].from_dict(settings)
    architecture: Any = transformers.MODEL_MAPPING[type(config)]
    with _quietly():
        network, report = architecture.from_pretrained(
            None, config=config, state_dict=dict(weights), dtype=dtype, output_loading_info=True
        )
    return network, sorted(key for key in report["missing_keys"] if "pooler" not in key)


@torch.inference_mode()
def _compare_with_library(encoder: SubwordEncoder, tokenizer: Any) -> None:
    """Raise unless a short text, padded to a full window, gets the vectors of a plain call."""
    if encoder.window < encoder.step:
        raise ValueError("It reads too few subwords at a time.")
    passage = encoder.split(_TRIAL_WORDS[: encoder.window // 4])
    while sum(map(len, passage)) >= encoder.window:
        passage.pop()
    ours = encoder.encode([passage, [passage[0][:1]] * encoder.window])[: len(passage)]
    text = " " + " ".join(_TRIAL_WORDS[: len(passage)])
    inputs, ids = tokenizer(text, return_tensors="pt"), encoder.input_ids(passage)
    if inputs["input_ids"][0].tolist() != ids:  # Some tokenizers cut a lone word differently.
        inputs = {"input_ids": torch.tensor([ids])}
    accepted = inspect.signature(encoder.network.forward).parameters
    output = encoder.network(**{key: value for key, value in inputs.items() if key in accepted})
    sizes = list(map(len, passage))
    states = output.last_hidden_state[0, len(encoder.opening) :][: sum(sizes)]
    theirs = torch.stack([word.mean(0) for word in states.split(sizes)])
    if not (ours - theirs).norm() <= _TOLERANCE * theirs.norm() or ours.shape[1] != encoder.width:
        raise ValueError("Our vectors for a short text differ from those that transformers gives.")


@contextmanager
def _quietly() -> Iterator[None]:
    """Leaving out layers is intended, so hide the report on it. Keep torch's random numbers."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
