"""Counts of what the executor has done in this process."""

counts = {"compiles": 0, "xla_calls": 0, "numpy_ops": 0, "host_ops": 0, "plans": 0, "fallbacks": 0}
counts |= {"bytes_to_device": 0, "bytes_to_host": 0, "bytes_between_devices": 0, "waits": 0}


def stats(reset: bool = False) -> dict[str, int]:
    """Programs compiled or loaded from the cache, calls to them, ops run on NumPy, host-only ops, and plans made.

    "fallbacks" counts the times that a bug of ours kept an op out of a program. The bytes are those that went to,
    from and between accelerators, and "waits" counts the times that Python stopped for an accelerator's latest result.
    """
    snapshot = dict(counts)
    if reset:
        counts.update(dict.fromkeys(counts, 0))
    return snapshot
