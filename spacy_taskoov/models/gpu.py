"""Choosing the GPU."""

from spacy_taskoov.errors import TaskoovError


def use_gpu(gpu_id: int) -> None:
    if gpu_id >= 0:
        from thinc.api import require_gpu

        try:
            require_gpu(gpu_id)
        except ValueError as error:
            raise TaskoovError(f"--gpu-id is {gpu_id}: {error}") from None
