"""The lower layers of a pretrained transformer, frozen, as an embedder."""

import importlib.util
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from safetensors import SafetensorError
from spacy.util import logger, registry
from torch import Tensor

from spacy_taskoov.errors import TaskoovError, check_choice, check_integer
from spacy_taskoov.models.embedders.cache import Cache
from spacy_taskoov.models.embedders.frozen import Embedder, Words, frozen_embedder
from spacy_taskoov.models.embedders.subword_encoder import SubwordEncoder

TRANSFORMER_KIND = "transformer embedder"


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
    if importlib.util.find_spec("transformers") is None:
        raise TaskoovError(
            "spacy_taskoov.FrozenTransformer.v1 needs transformers, which is not installed. "
            'Install the `transformers` extra: pip install "spacy-taskoov[transformers]"'
        )
    return frozen_embedder(
        _TransformerRecipe(name, layers, precision), width=width, cache_mb=cache_mb
    )


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Automatically, bfloat16 only where the hardware has it: emulated, it is the slower one."""
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        features: Any = (
            getattr(torch.cpu, "get_capabilities", dict)() if device.type == "cpu" else {}
        )
        native = bool(features.get("amx_bf16") or features.get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


@dataclass
class _TransformerRecipe:
    name: str
    layers: int | None
    precision: str
    kind: str = TRANSFORMER_KIND

    def build(self, texts: Sequence[Words], cache: Cache, device: torch.device) -> SubwordEncoder:
        name = self.name
        logger.info("Loading the encoder %s", name)
        try:
            with _quietly(bars=True):
                network, tokenizer = self._download(name)
        except TaskoovError:
            raise
        except (OSError, ValueError, SafetensorError) as error:
            raise TaskoovError(
                f"Cannot load the encoder {name!r}: {str(error).splitlines()[0]} Expected a "
                "Hugging Face hub name or a folder, with safetensors weights and a tokenizer. "
                "Check the name and the connection."
            ) from error
        return SubwordEncoder(
            network=network.to(device, choose_dtype(self.precision, device)),
            tokenizer=tokenizer.backend_tokenizer.to_str(),
            unknown=tokenizer.unk_token_id or 0,
        )

    def restore(
        self, meta: Mapping[str, Any], arrays: Mapping[str, Tensor], device: torch.device
    ) -> SubwordEncoder:
        import transformers

        # A config's choice of implementation can name code on the hub, so the file gets no say.
        stored = {k: v for k, v in meta["config"].items() if "_implementation" not in k}
        config = transformers.CONFIG_MAPPING[stored["model_type"]].from_dict(stored)
        architecture: Any = transformers.MODEL_MAPPING[type(config)]
        with _quietly(bars=False):
            network, report = architecture.from_pretrained(
                None,
                config=config,
                state_dict=dict(arrays),
                dtype=choose_dtype(self.precision, device),
                output_loading_info=True,
            )
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise TaskoovError(
                f"The stored encoder lacks {missing[0]}, which transformers "
                f"{transformers.__version__} expects. Install the version that saved it, "
                f"{meta['config'].get('transformers_version')}."
            )
        return SubwordEncoder(
            network=network.to(device), tokenizer=meta["tokenizer"], unknown=meta["unknown"]
        )

    def _download(self, name: str) -> tuple[Any, Any]:
        """The network and tokenizer. spacy-transformers' loader would accept pickled weights."""
        from transformers import AutoConfig, AutoModel, AutoTokenizer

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
        lower: dict[str, Any] = {"num_hidden_layers": layers}
        if getattr(config, "layer_types", None):
            lower["layer_types"] = config.layer_types[:layers]
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
            raise TaskoovError(
                f"{name!r} has no tokenizer that the `tokenizers` library can run. Choose a model "
                "that comes with a tokenizer.json."
            )
        network = AutoModel.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, **lower
        )
        return network, tokenizer


@contextmanager
def _quietly(*, bars: bool) -> Iterator[None]:
    """Leaving out layers is intended, so hide the report on it. Keep torch's random numbers."""
    from transformers.utils import logging

    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not bars:
        logging.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars and not bars:
            logging.enable_progress_bar()
