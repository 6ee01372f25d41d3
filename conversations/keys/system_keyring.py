"""Secrets that the system keyring remembers. A machine with no keyring, or a locked one, remembers nothing."""

from contextlib import suppress

SERVICE = "threadark"

# Each function catches every exception, because a backend lets those of its own library through.


def recall(name: str) -> str | None:
    import keyring

    try:
        return keyring.get_password(SERVICE, name)
    except Exception:
        return None


def remember(name: str, secret: str) -> bool:
    """Returns whether the keyring now holds the secret."""
    import keyring

    with suppress(Exception):
        keyring.set_password(SERVICE, name, secret)
    return recall(name) == secret


def forget(name: str) -> None:
    import keyring

    with suppress(Exception):
        keyring.delete_password(SERVICE, name)
