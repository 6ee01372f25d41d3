import os
import shutil
import signal
import socket
import tempfile
import time
from pathlib import Path

import django
import keyring
import pyrage
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis.internal.conjecture import providers

from tests import keyrings
from tests.machine import OVERRIDES, Machine

DESKTOP = ("DISPLAY", "WAYLAND_DISPLAY", "SWAYSOCK", "HYPRLAND_INSTANCE_SIGNATURE", "DBUS_SESSION_BUS_ADDRESS")

# Nothing in a test may see the real home directory or desktop, not even at import. Only the model cache is shared.
os.environ.setdefault("HF_HOME", str(Path(tempfile.gettempdir()) / "threadark-test-models"))
os.environ["HOME"] = tempfile.gettempdir() + "/threadark-no-home"
for name in list(os.environ):
    if name.startswith(OVERRIDES) or name in DESKTOP:
        del os.environ[name]

# Nor may it see the real keyring. A process chooses its keyring once, and this one's follows the home directory.
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"
keyring.set_keyring(keyrings.FileKeyring())
# A passphrase costs a second by design. Only commands in a process of their own pay that to wrap a key.
pyrage.passphrase.encrypt = keyrings.wrap_cheaply

# A shell starts a background job with SIGINT ignored, which tests and their children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

os.environ["DJANGO_SETTINGS_MODULE"] = "archive_project.settings"
django.setup()

# No shrinking: with real commands in each example, it takes minutes.
settings.register_profile(
    "seeded",
    derandomize=True,
    phases=[Phase.generate],
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# It would mix in constants from whichever modules earlier tests had imported, and so differ from run to run.
providers._get_local_constants = providers.Constants

SHARED = Path(__file__).parents[2] / "shared"
DAY_SECONDS = 86_400


@pytest.fixture(autouse=True)
def within_one_day():
    """Waits out the last half minute before midnight, so that "today" is the same for a test and its commands."""
    seconds_left = DAY_SECONDS - time.time() % DAY_SECONDS
    if seconds_left < 30:
        time.sleep(seconds_left)


@pytest.fixture
def machine(tmp_path):
    with Machine(tmp_path / "home") as machine:
        yield machine


@pytest.fixture
def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="session")
def samples_folder():
    if not (SHARED / "samples").is_dir():
        pytest.skip("the public samples are not beside this checkout")
    return SHARED / "samples"


@pytest.fixture
def samples(machine, samples_folder):
    shutil.copytree(samples_folder, machine.home, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for folder, _, _ in os.walk(machine.home):
        Path(folder).chmod(0o700)
    return machine


@pytest.fixture(scope="session")
def model():
    from retrieval.semantic import encoders, settings

    try:
        encoders.check(settings.DEFAULT_MODEL, download=True)
    except encoders.ModelError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
