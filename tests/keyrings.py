"""A keyring in a scratch home, so that no test meets the real one, and a passphrase that is quick to check."""

import base64
import hashlib
import hmac
import json
import os
from pathlib import Path

from keyring.backend import KeyringBackend

FILE = "test-keyring.json"


class FileKeyring(KeyringBackend):
    """Keeps secrets in a file in the home directory, if that file exists. Otherwise it is a machine with no keyring."""

    priority = 0

    def get_password(self, service, username):
        return self._read().get(f"{service}/{username}")

    def set_password(self, service, username, password):
        self._write(self._read() | {f"{service}/{username}": password})

    def delete_password(self, service, username):
        self._write({name: secret for name, secret in self._read().items() if name != f"{service}/{username}"})

    def _read(self):
        return json.loads((Path.home() / FILE).read_text())

    def _write(self, secrets):
        (Path.home() / FILE).write_text(json.dumps(secrets))


def give_keyring(machine):
    """Gives a machine an empty keyring, and returns its file."""
    machine.env["PYTHON_KEYRING_BACKEND"] = "tests.keyrings.FileKeyring"
    machine.env["PYTHONPATH"] = str(Path(__file__).parents[1])
    return machine.write(FILE, "{}")


def wrap_cheaply(plaintext, passphrase):
    """Writes what `pyrage.passphrase.encrypt` does, with a work factor of 2 where that has about 18."""
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

    def text(data):
        return base64.b64encode(data).rstrip(b"=")

    def derived(salt, purpose):
        return hmac.digest(hmac.digest(salt, file_key, "sha256"), purpose + b"\x01", "sha256")

    file_key, salt, nonce = os.urandom(16), os.urandom(16), os.urandom(16)
    stretched = hashlib.scrypt(
        passphrase.encode(), salt=b"age-encryption.org/v1/scrypt" + salt, n=4, r=8, p=1, dklen=32
    )
    wrapped = ChaCha20Poly1305(stretched).encrypt(bytes(12), file_key, None)
    header = b"age-encryption.org/v1\n-> scrypt %s 2\n%s\n---" % (text(salt), text(wrapped))
    signature = hmac.digest(derived(b"", b"header"), header, "sha256")
    payload = ChaCha20Poly1305(derived(nonce, b"payload")).encrypt(bytes(11) + b"\x01", plaintext, None)
    return b"%s %s\n%s%s" % (header, text(signature), nonce, payload)
