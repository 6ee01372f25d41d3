"""Real servers for a remote, each on a loopback port of its own: moto's S3, and OpenSSH's sshd."""

import getpass
import logging
import os
import socket
import subprocess
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

import asyncssh
import pytest

SSHD = Path("/usr/sbin/sshd")
DUMMY_KEYS = {"AWS_ACCESS_KEY_ID": "AKIADUMMYKEYID", "AWS_SECRET_ACCESS_KEY": "dummy-secret"}


@dataclass
class S3Server:
    endpoint: str

    def new_bucket(self):
        from moto.core import DEFAULT_ACCOUNT_ID
        from moto.s3.models import s3_backends

        name = f"b{uuid.uuid4().hex}"
        backend = s3_backends[DEFAULT_ACCOUNT_ID]["aws"]
        backend.create_bucket(name, "us-east-1")
        return Bucket(backend, name, f"s3://{name}/ark?endpoint={self.endpoint}")


@dataclass
class Bucket:
    backend: object
    name: str
    address: str

    def plant(self, name, data):
        self.backend.put_object(self.name, f"ark/{name}", data)


@contextmanager
def s3_server():
    from moto.moto_server.werkzeug_app import create_backend_app
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with serving(make_server("127.0.0.1", 0, create_backend_app("s3"), threaded=True)) as endpoint:
        yield S3Server(endpoint)


@contextmanager
def serving(server):
    Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


@dataclass
class SshServer:
    port: int
    host_key: asyncssh.SSHKey
    user_key: asyncssh.SSHKey

    def address(self, folder):
        return f"sftp://{getpass.getuser()}@127.0.0.1:{self.port}{folder}"

    def admit(self, machine):
        machine.write(".ssh/id_ed25519", self.user_key.export_private_key())
        machine.write(".ssh/known_hosts", f"[127.0.0.1]:{self.port} ".encode() + self.host_key.export_public_key())


@contextmanager
def ssh_server(folder, sftp="internal-sftp"):
    if not SSHD.exists():
        pytest.skip("OpenSSH's server is not installed")
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # As root it insists on this, which its service would have made.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    server = SshServer(port, *(asyncssh.generate_private_key("ssh-ed25519") for _ in range(2)))
    folder.mkdir(exist_ok=True)
    (folder / "host").touch(0o600)
    server.host_key.write_private_key(folder / "host")
    server.user_key.write_public_key(folder / "authorized")
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "authorized",
        "PidFile": "none",
        "StrictModes": "no",
        "PasswordAuthentication": "no",
        "KbdInteractiveAuthentication": "no",
        "PermitUserRC": "no",
        "Subsystem": f"sftp {sftp} -d {folder}",
    }
    (folder / "config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    process = subprocess.Popen([SSHD, "-D", "-e", "-f", folder / "config"], stderr=subprocess.PIPE)
    try:
        assert b"listening" in process.stderr.readline()
        yield server
    finally:
        process.terminate()
        process.wait()
        process.stderr.close()
