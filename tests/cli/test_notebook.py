"""`tfcompat.install()` in a real IPython kernel."""

import sys

from jupyter_client.manager import KernelManager

CELLS = [
    "import tfcompat\ntfcompat.install()",
    "import tensorflow as tf",
    "@tf.function\ndef magnitude(x):\n    if x < 0:\n        x = -x\n    return x",
    "assert magnitude(tf.constant(-2.0)) == 2.0",
]


def test_a_notebook_runs_and_completes_names(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)  # socket paths must be short
    manager = KernelManager(transport="ipc", ip="kernel")
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel()
    client = manager.blocking_client()
    client.start_channels()
    try:
        client.wait_for_ready(timeout=120)
        for cell in CELLS:
            reply = client.execute(cell, reply=True, timeout=120)["content"]
            assert reply["status"] == "ok", "\n".join(reply["traceback"])
        matches = client.complete("tf.nn.rel", reply=True, timeout=120)["content"]["matches"]
        assert any(match.endswith("relu6") for match in matches), matches
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
