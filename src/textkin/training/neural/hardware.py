"""Where networks are trained, and in what precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch

from textkin.runtime.threads import thread_count


@cache
def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def has_bfloat16() -> bool:
    """Where the hardware lacks it, torch imitates it, several times slower than float32."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    found = torch.cpu.get_capabilities()
    return any(found.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def mixed_precision(wanted: bool = True) -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=wanted and has_bfloat16())


def tensor(values: np.ndarray) -> torch.Tensor:
    """On the device, with floats as float32."""
    return torch.tensor(values, dtype=torch.float32 if values.dtype.kind == "f" else None, device=device())


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Run torch on the run's threads and from this seed, and leave the caller's own as they were."""
    threads = torch.get_num_threads()
    torch.set_num_threads(thread_count())
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count())):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
