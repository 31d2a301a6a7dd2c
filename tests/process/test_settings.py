"""Settings of the process yield to the user's, and live in one package."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tfcompat
from tfcompat._src.process import xla_options

STEP = "tf.function(lambda x: x + 1)(tf.ones(2))"
IS_ASYNCHRONOUS = "jax.config.read('jax_cpu_enable_async_dispatch')"
CHOOSE = "jax.config.update('jax_cpu_enable_async_dispatch', True)"
TWO_CPUS = """
import jax, tfcompat as tf
cpu, = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
print(jax.device_count("cpu"))
"""


def run(code, **variables):
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("JAX_", "XLA_"))}
    environment = plain | {"TFCOMPAT_XLA": "always"} | variables
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    "start, expected",
    [
        ("import tfcompat as tf, jax", False),
        (f"import tfcompat as tf, jax; {CHOOSE}", True),
        (f"import jax; {CHOOSE}; import tfcompat as tf", True),
    ],
)
def test_asynchronous_dispatch_is_off_unless_chosen(start, expected):
    assert run(f"{start}; {STEP}; print({IS_ASYNCHRONOUS})").stdout.strip() == str(expected)


def test_the_users_minimum_compile_time_stays(tmp_path):
    name = "jax_persistent_cache_min_compile_time_secs"
    code = f"import tfcompat as tf, jax; jax.config.update('{name}', 7.0); {STEP}; print(jax.config.{name})"
    assert run(code, XDG_CACHE_HOME=str(tmp_path)).stdout.strip() == "7.0"


def test_the_users_device_count_stays():
    assert run(TWO_CPUS, XLA_FLAGS="--xla_force_host_platform_device_count=3").stdout.strip() == "3"
    assert "JAX is set to 1" in run(TWO_CPUS, JAX_NUM_CPU_DEVICES="1").stderr


def test_an_unknown_option_for_speed_is_dropped(monkeypatch, recwarn):
    usual = xla_options.for_platform("cpu")
    monkeypatch.setattr(xla_options, "_CPU", (*xla_options._CPU, ("xla_no_such_option", 1)))
    assert xla_options.for_platform("cpu") == usual and "algsimp" in usual["xla_disable_hlo_passes"].split(",")
    assert not recwarn


def test_a_refusal_to_turn_the_simplifier_off_is_reported(monkeypatch):
    monkeypatch.setattr(xla_options, "_refusal", lambda *each: "no" if "xla_disable_hlo_passes" in dict(each) else None)
    monkeypatch.setattr(xla_options, "_accepted", xla_options._accepted.__wrapped__)
    with pytest.warns(RuntimeWarning, match="xla_disable_hlo_passes.*other numbers"):
        assert "xla_disable_hlo_passes" not in xla_options.for_platform("cpu")


def test_no_other_package_changes_the_process():
    calls = re.compile(r"config\.update\(|setrecursionlimit|atexit\.register|register_at_fork|filterwarnings|XLA_FLAGS")
    source = Path(tfcompat.__file__).with_name("_src")
    others = (path for path in source.rglob("*.py") if path.parent != source / "process")
    assert [path.name for path in others if calls.search(path.read_text())] == []
