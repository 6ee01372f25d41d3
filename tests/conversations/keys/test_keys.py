import shutil

import pexpect
import pytest
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from conversations.keys import passphrases
from conversations.keys.age import Key, KeyUnavailableError, UnsealError, WrongPassphraseError
from tests.keyrings import give_keyring

KEY = Key.generate()


def test_what_is_sealed_opens_only_whole_and_with_its_key():
    sealed = KEY.seal(b"some words")
    assert KEY.unseal(sealed) == b"some words"
    for damaged in (sealed[:-1], sealed[:30], b"", sealed + b"x", Key.generate().seal(b"some words")):
        with pytest.raises(UnsealError):
            KEY.unseal(damaged)


def test_a_wrong_passphrase_is_told_from_a_damaged_key_file():
    wrapped = KEY.wrap("right")
    assert Key.unwrap(wrapped, "right").secret == KEY.secret
    with pytest.raises(WrongPassphraseError):
        Key.unwrap(wrapped, "wrong")
    for damaged in (wrapped[:-1], wrapped[:40], b""):
        with pytest.raises(UnsealError):
            Key.unwrap(damaged, "right")


def test_a_derived_key_is_standard_hkdf():
    assert KEY.derive("a purpose") == HKDF(SHA256(), 32, None, b"a purpose").derive(KEY.secret.encode())


def test_the_keyring_spares_the_passphrase(machine):
    with machine.active():
        assert not passphrases.remember(KEY)
        with pytest.raises(KeyUnavailableError, match="Set THREADARK_PASSPHRASE"):
            passphrases.unlock(b"", KEY.recipient, "it")
    give_keyring(machine)
    with machine.active():
        assert passphrases.remember(KEY)
        assert passphrases.unlock(b"", KEY.recipient, "it").secret == KEY.secret


def test_an_accent_counts_the_same_however_it_is_typed(machine):
    machine.env["THREADARK_PASSPHRASE"] = "cafe\u0301"
    with machine.active():
        assert passphrases.unlock(KEY.wrap("caf\u00e9"), None, "it").secret == KEY.secret


@pytest.mark.skipif(not shutil.which("age"), reason="age is not installed")
def test_stock_age_opens_a_sealed_file_with_the_wrapped_key(tmp_path):
    (tmp_path / "key.age").write_bytes(KEY.wrap("right"))
    (tmp_path / "sealed.age").write_bytes(KEY.seal(b"some words"))
    age = pexpect.spawn("age -d -i key.age sealed.age", cwd=tmp_path)
    age.expect("passphrase")
    age.sendline("right")
    assert b"some words" in age.read()
