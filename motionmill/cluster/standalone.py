"""A one-machine Airflow on loopback, with SQLite and the LocalExecutor."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from importlib.util import find_spec
from pathlib import Path

from motionmill.cluster import QUEUES, pool_of
from pipeline.errors import UsageError

_HOST = "127.0.0.1"
_AIRFLOW = [sys.executable, "-P", "-m", "airflow"]
# Log servers would listen on every interface.
_SERVICES = (["api-server"], ["scheduler", "--skip-serve-logs"], ["dag-processor"])
_STOP_WITHIN_S = 10


@dataclass(frozen=True)
class Airflow:
    url: str
    user: str
    password: str
    home: str
    _processes: Mapping[str, subprocess.Popen[bytes]]

    def wait(self) -> None:
        """Until Ctrl-C, or until a part of Airflow stops, which is an error."""
        while True:
            self._check()
            time.sleep(0.5)

    def _check(self) -> None:
        for name, process in self._processes.items():
            if process.poll() is not None:
                raise UsageError(f"Airflow's {name} stopped. See {self.home}/{name}.log.")


@contextmanager
def running(home: Path, port: int, job: Mapping[str, str]) -> Iterator[Airflow]:
    """`job` has the MOTIONMILL_ variables that the tasks read."""
    if not find_spec("airflow"):
        raise UsageError("Airflow is not installed. Install motionmill with its extra `airflow`.")
    from croniter import croniter  # comes with Airflow

    schedule = job.get("MOTIONMILL_SCHEDULE", "@once")
    if schedule != "@once" and not croniter.is_valid(schedule):
        raise UsageError(f"{schedule!r} is not a schedule such as @daily or '*/15 * * * *'.")
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot use port {port}: {error}. Choose another with --port.") from error
    password = _prepare_home(home)
    environment = _environment(home, port) | dict(job)

    def start(*arguments: str) -> subprocess.Popen[bytes]:
        with (home / f"{arguments[0]}.log").open("ab") as log:
            return subprocess.Popen(
                [*_AIRFLOW, *arguments],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    for step in (["db", "migrate"], ["pools", "import", str(home / "pools.json")]):
        with _stopping([process := start(*step)]):
            if process.wait():
                raise UsageError(f"Airflow could not be set up. See {home}/{step[0]}.log.")
    processes = {service[0]: start(*service) for service in _SERVICES}
    with _stopping(list(processes.values())):
        airflow = Airflow(f"http://{_HOST}:{port}", "admin", password, str(home), processes)
        while not _answers(port):
            airflow._check()
            time.sleep(0.2)
        yield airflow


def _prepare_home(home: Path) -> str:
    """Returns the password. Airflow would write one of its own making to its log."""
    passwords = home / "passwords.json"
    if not passwords.exists() and home.exists() and any(home.iterdir()):
        raise UsageError(f"{home} has other files in it. Name a new folder with --home.")
    try:
        home.mkdir(parents=True, exist_ok=True)
        home.chmod(0o700)
        if not passwords.exists():
            passwords.write_text(json.dumps({"admin": secrets.token_urlsafe(12)}))
            passwords.chmod(0o600)
        pools = {pool_of(queue): {"slots": 1, "description": f"Queue {queue}"} for queue in QUEUES}
        (home / "pools.json").write_text(json.dumps(pools))
        (home / ".gitignore").write_text("*\n")
    except OSError as error:
        raise UsageError(f"Cannot write to {home}: {error.strerror}.") from error
    return str(json.loads(passwords.read_text())["admin"])


def _environment(home: Path, port: int) -> dict[str, str]:
    lines = Path(__file__).with_name("airflow.env").read_text().splitlines()
    # Settings meant for another Airflow would point this one at that one's database.
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("AIRFLOW")}
    return {
        **inherited,
        **dict(line.split("=", 1) for line in lines if not line.startswith("#")),
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__DAGS_FOLDER": str(Path(__file__).parents[2] / "dags"),
        "AIRFLOW__CORE__EXECUTOR": "LocalExecutor",
        "AIRFLOW__CORE__PARALLELISM": str(len(QUEUES)),
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(home / "passwords.json"),
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://{_HOST}:{port}/execution/",
        "AIRFLOW__API__HOST": _HOST,
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
        "no_proxy": ",".join(filter(None, [_HOST, os.environ.get("no_proxy")])),
    }


def _answers(port: int) -> bool:
    connection = HTTPConnection(_HOST, port, timeout=5)
    with suppress(OSError):
        connection.request("GET", "/api/v2/monitor/health")
        health = json.load(connection.getresponse())
        return all(health[part]["status"] == "healthy" for part in ("scheduler", "dag_processor"))
    return False


@contextmanager
def _stopping(processes: list[subprocess.Popen[bytes]]) -> Iterator[None]:
    try:
        yield
    finally:
        for sign in (signal.SIGTERM, signal.SIGKILL):
            for process in processes:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, sign)
            deadline_s = time.monotonic() + _STOP_WITHIN_S
            for process in processes:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(deadline_s - time.monotonic())
