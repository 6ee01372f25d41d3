"""Puts Threadark in a client's file and takes it out, never touching an entry that is the user's."""

from pathlib import Path

from ops.setup import files, formats
from ops.setup.clients import McpClient
from ops.setup.setup_state import Addition, SetupState


def connect(saved: SetupState, client: McpClient, *, ingests: bool) -> str:
    path = client.file
    form = formats.of(client.file, client.table)
    entry = client.entry(ingests=ingests)
    before = files.read(path)
    text = before or form.empty
    by_hand = f"To connect {client.title}, put this in it:\n{client.snippet(ingests=ingests)}"
    try:
        servers = form.servers(text)
        if servers and formats.NAME in servers:
            present = servers[formats.NAME]
            if present == entry:
                return f"{client.title} is connected already."
            if not saved.has_written(path, present):
                raise files.LeftAloneError(f"{path} has a threadark entry of your own, so it was left alone.")
            text = form.without_entry(text, present, tidy=False)
        after = form.with_entry(text, entry)
        files.check_writable(path)  # Before it is recorded: an entry that the user pastes is theirs.
        saved.note_addition(path, Addition("mcp", table=client.table, made_table=servers is None), entry)
        files.replace(path, before, after)
    except ValueError as error:
        raise files.LeftAloneError(f"{path} cannot be edited as {form.name} ({error}). {by_hand}") from error
    except files.LeftAloneError as error:
        raise files.LeftAloneError(f"{error} {by_hand}") from error
    return f"Connected {client.title} in {path}. Restart it to get the tools."


def disconnect(saved: SetupState, path: Path, *, dry_run: bool) -> bool:
    """Returns whether the entry was still there."""
    addition = saved.added[str(path)]
    before = files.read(path)
    form = formats.of(path, addition.table)
    try:
        present = (form.servers(before or form.empty) or {}).get(formats.NAME)
        if present is not None and not saved.has_written(path, present):
            raise files.LeftAloneError(f"The threadark entry in {path} was changed since set-up: left alone.")
        after = form.without_entry(before, present, tidy=addition.made_table) if before and present else None
    except ValueError as error:
        raise files.LeftAloneError(
            f"{path} cannot be edited as {form.name} ({error}). Remove its threadark entry by hand."
        ) from error
    if not dry_run:
        if addition.made_file and (before is None or after == form.empty):
            files.delete(path, addition.made_folders)
        elif after is not None:
            files.replace(path, before, after)
        saved.drop_addition(path)
    return after is not None
