"""A key in the age format (age-encryption.org/v1). Whatever it writes, the stock `age -d` reads."""

import hmac
from collections.abc import Callable
from typing import IO, Any

from conversations.lib.errors import ArchiveError

HEADER = b"age-encryption.org/v1\n"
DOES_NOT_OPEN = "It is cut short or altered, or was encrypted with another key."


class KeyUnavailableError(ArchiveError):
    """There is no key to open something with. That says nothing about whether the thing is sound."""


class WrongPassphraseError(KeyUnavailableError):
    """The passphrase does not open the wrapped key."""


class UnsealError(ArchiveError, ValueError):
    """The bytes are cut short or altered, or were sealed to another key. The caller knows which file they were."""


class Key:
    """An X25519 identity."""

    def __init__(self, secret: str) -> None:
        """Raises ValueError unless `secret` is an `AGE-SECRET-KEY-1…`."""
        import pyrage

        try:
            self._identity: Any = pyrage.x25519.Identity.from_str(secret)
        except pyrage.IdentityError:
            raise ValueError("It is not an age identity.") from None
        self._recipient: Any = self._identity.to_public()
        self.secret = secret
        self.recipient = str(self._recipient)  # the public half, `age1…`

    def __reduce__(self) -> tuple[Any, ...]:
        """Lets it cross to a worker process."""
        return Key, (self.secret,)

    @classmethod
    def generate(cls) -> "Key":
        import pyrage

        return cls(str(pyrage.x25519.Identity.generate()))

    def seal(self, data: bytes) -> bytes:
        """Returns a whole age file."""
        import pyrage

        return bytes(pyrage.encrypt(data, [self._recipient]))

    def unseal(self, sealed: bytes) -> bytes:
        import pyrage

        try:
            return bytes(pyrage.decrypt(sealed, [self._identity]))
        except (pyrage.DecryptError, OSError) as error:  # The second is how a damaged payload is reported.
            raise UnsealError(DOES_NOT_OPEN) from error

    def seal_stream(self, plain: IO[bytes], write: Callable[[bytes], None]) -> None:
        import pyrage

        with _Sink(write) as sink:
            pyrage.encrypt_io(plain, sink, [self._recipient])

    def unseal_stream(self, sealed: IO[bytes], write: Callable[[bytes], None]) -> None:
        import pyrage

        try:
            with _Sink(write) as sink:
                pyrage.decrypt_io(sealed, sink, [self._identity])
        except (pyrage.DecryptError, OSError) as error:
            raise UnsealError(DOES_NOT_OPEN) from error

    def derive(self, purpose: str) -> bytes:
        """Returns 32 bytes for one purpose: HKDF-SHA256 (RFC 5869) of the secret's text, with no salt."""
        extracted = hmac.digest(bytes(32), self.secret.encode(), "sha256")
        return hmac.digest(extracted, purpose.encode() + b"\x01", "sha256")

    def wrap(self, passphrase: str) -> bytes:
        """Returns an identity file that the passphrase protects, as `age -p` would make it. It takes a second."""
        import pyrage

        return bytes(pyrage.passphrase.encrypt(f"{self.secret}\n".encode(), passphrase))

    @classmethod
    def unwrap(cls, wrapped: bytes, passphrase: str) -> "Key":
        """Raises WrongPassphraseError, or UnsealError for a file that no passphrase would open."""
        import pyrage

        try:
            return cls(pyrage.passphrase.decrypt(wrapped, passphrase).decode().strip())
        except (pyrage.DecryptError, OSError, ValueError) as error:
            if str(error) == "Decryption failed":
                raise WrongPassphraseError("The passphrase is wrong.") from None
            raise UnsealError(f"It cannot be read as a wrapped key ({str(error).splitlines()[0]}).") from error


class _Sink:
    """Keeps a failure to write, such as a full disk, which pyrage would report as its own or not at all."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write = write
        self._failure: BaseException | None = None

    def __enter__(self) -> "_Sink":
        return self

    def __exit__(self, *_: object) -> None:
        if self._failure:
            raise self._failure

    def write(self, data: bytes) -> int:
        try:
            if not self._failure:
                self._write(data)
        except BaseException as error:
            self._failure = error
        return len(data)

    def flush(self) -> None:
        pass
