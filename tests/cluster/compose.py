"""Runs docker-compose.yml's services as processes, with its own commands and settings.

Only host names, ports and paths are replaced. PostgreSQL and Redis are started by hand.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from features.weights import weights_folder
from tests.cluster.servers import free_port, listens
from tests.support import AirflowClient, wait_for

PROJECT = Path(__file__).parents[2]


def new_env(folder):
    subprocess.run([sys.executable, PROJECT / "docker/new_env.py"], cwd=folder, check=True)
    return folder / ".env"


def compose_config(env_file, **variables):
    command = ["docker-compose", "--env-file", env_file, "config", "--format=json"]
    environment = {"PATH": os.environ["PATH"]} | variables
    return subprocess.run(command, cwd=PROJECT, env=environment, capture_output=True, text=True)


class Cluster:
    def __init__(self, servers, variables):
        """`variables` stand for the user's lines in `.env`."""
        self.servers = servers
        self.env_file = new_env(servers.root)
        config = compose_config(self.env_file, **variables)
        assert config.returncode == 0, config.stderr
        self.services = json.loads(config.stdout)["services"]
        self.ports = {name: free_port() for name in ("postgres", "redis", "api")}

    def up(self):
        database = self.services["postgres"]["environment"]
        self.servers.postgres(
            self.ports["postgres"], database["POSTGRES_USER"], database["POSTGRES_PASSWORD"]
        )
        password = self.services["redis"]["environment"]["REDISCLI_AUTH"]
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", self.ports["redis"]]
        self.servers.start("redis", [*redis, "--requirepass", password])
        assert self.start("set-up").wait() == 0, (self.servers.root / "set-up.log").read_text()
        self.start("api-server")
        wait_for(lambda: listens(self.ports["api"]))
        for service in ("cpu-worker", "gpu-stand-in"):
            for number in range(self.services[service]["deploy"]["replicas"]):
                self.start_worker(service, number)
        self.start("scheduler")
        self.start("dag-processor")
        password = self.services["api-server"]["environment"]["ADMIN_PASSWORD"]
        self.airflow = AirflowClient(f"http://127.0.0.1:{self.ports['api']}", password)

    def start_worker(self, service, number):
        name = f"{service}-{number}"  # containers would differ in their host names
        self.start(service, name, [*self.services[service]["command"], "--celery-hostname", name])

    def start(self, service, name=None, command=None):
        (home := self.servers.root / (name := name or service)).mkdir(exist_ok=True)
        replacements = {
            "$$": "$",
            "postgres:5432": f"127.0.0.1:{self.ports['postgres']}",
            "redis:6379": f"127.0.0.1:{self.ports['redis']}",
            "api-server:8080": f"127.0.0.1:{self.ports['api']}",
            "/opt/airflow/logs": str(self.servers.root / "logs"),
            "/opt/airflow": str(home),
            "/opt/motionmill": str(PROJECT),
            "/opt/weights": str(weights_folder()),
        }

        def local(text):
            for inside, outside in replacements.items():
                text = text.replace(inside, outside)
            return text

        settings = self.services[service]["environment"]
        environment = {
            **{key: value for key, value in os.environ.items() if not key.startswith("AWS_")},
            **{key: local(value) for key, value in settings.items() if value is not None},
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": str(self.ports["api"]),
            "AWS_EC2_METADATA_DISABLED": "true",
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        }
        command = map(local, command or self.services[service]["command"])
        return self.servers.start(name, command, env=environment, cwd=home)
