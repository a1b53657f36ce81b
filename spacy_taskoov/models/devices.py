"""The one rule for `--gpu-id`, and the device that new and loaded networks go to."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

import torch
from spacy.util import logger
from thinc import compat
from thinc.api import get_torch_default_device, use_ops

from spacy_taskoov.errors import TaskoovError, check_integer

_CPU = torch.device("cpu")
_chosen: ContextVar[torch.device | None] = ContextVar("taskoov_device", default=None)


@contextmanager
def using_gpu(gpu_id: int) -> Iterator[torch.device]:
    """Inside the block, networks are built and loaded on that CUDA GPU. -1 changes nothing.

    Our components need only torch to see the GPU. spaCy's own use it too if CuPy is installed.
    """
    check_integer("--gpu-id", gpu_id, -1)
    count = torch.cuda.device_count()
    if gpu_id >= 0 and sys.platform == "darwin":
        logger.warning("Running on the CPU: Apple's GPUs lack operations that spacy-taskoov needs.")
    elif gpu_id >= count:
        raise TaskoovError(
            f"--gpu-id is {gpu_id}, but torch sees {count} GPUs. Leave it out to use the CPU."
        )
    with ExitStack() as stack:
        if 0 <= gpu_id < count:
            stack.enter_context(torch.cuda.device(gpu_id))
            stack.callback(_chosen.reset, _chosen.set(torch.device("cuda", gpu_id)))
            if compat.has_cupy_gpu:
                stack.enter_context(compat.cupy.cuda.Device(gpu_id))
                stack.enter_context(use_ops("cupy"))
        yield default_device()


def default_device() -> torch.device:
    """Where a new or loaded network goes: the GPU of `using_gpu` or of `spacy.require_gpu`.

    Neither choice reaches other threads, so once a network exists, ask its weights instead.
    """
    device = _chosen.get() or get_torch_default_device()
    return _CPU if device.type == "mps" else device  # MPS has no float64 and no segment_reduce.
