"""Real servers on loopback, each in a process group of its own."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import fsspec

from tests.support import wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def family(pid):
    """A process and its descendants, some of which have groups of their own."""
    members = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            members += [
                each for child in children.read_text().split() for each in family(int(child))
            ]
    return members


class Servers:
    def __init__(self):
        self.root = Path(tempfile.mkdtemp(prefix="motionmill-"))
        self.root.chmod(0o755)  # PostgreSQL may run as another user
        self.processes = {}

    def start(self, name, command, **options):
        with (self.root / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                list(map(str, command)),
                **{"cwd": self.root, "stdout": log, "stderr": log, "start_new_session": True}
                | options,
            )
        return self.processes[name]

    def kill(self, name):
        """As a machine's loss of power would."""
        process = self.processes.pop(name)
        if process.poll() is None:
            for pid in family(process.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        process.wait()

    def close(self):
        for name in reversed(list(self.processes)):
            self.kill(name)
        shutil.rmtree(self.root)

    def postgres(self, port, user, password):
        (folder := self.root / "postgres").mkdir()
        (folder / "password").write_text(password)
        owner = {"user": "nobody"} if os.getuid() == 0 else {}
        if owner:
            shutil.chown(folder, "nobody")
        initdb = ["initdb", "-D", folder / "data", "-U", user, "-A", "scram-sha-256", "-E", "UTF8"]
        assert not self.start("postgres", [*initdb, f"--pwfile={folder}/password"], **owner).wait()
        server = ["postgres", "-D", folder / "data", "-h", "127.0.0.1", "-p", port, "-k", ""]
        self.start("postgres", server, **owner)
        createdb = ["createdb", "-h", "127.0.0.1", "-p", str(port), "-U", user, user]
        environment = os.environ | {"PGPASSWORD": password}
        wait_for(lambda: not subprocess.call(createdb, env=environment, stderr=subprocess.DEVNULL))

    def s3(self):
        """Starts SeaweedFS with the bucket `clinic`. Returns the variables that reach it."""
        port = free_port()
        variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ACCESS_KEY_ID": secrets.token_hex(10),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(20),
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        (folder := self.root / "s3").mkdir()
        command = ["weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-s3", f"-s3.port={port}"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=64"]
        command += ["-volume.minFreeSpace=100MiB", "-s3.port.iceberg=0"]
        command += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")]
        for part in ("master", "volume", "filer"):
            command += [f"-{part}.port={free_port()}", f"-{part}.port.grpc={free_port()}"]
        self.start("s3", [*command, f"-s3.port.grpc={free_port()}"], env=os.environ | variables)
        wait_for(lambda: listens(port))
        s3_client(variables).mkdir("clinic")
        return variables


def s3_client(variables):
    return fsspec.filesystem(
        "s3",
        endpoint_url=variables["AWS_ENDPOINT_URL"],
        key=variables["AWS_ACCESS_KEY_ID"],
        secret=variables["AWS_SECRET_ACCESS_KEY"],
        use_listings_cache=False,
    )
