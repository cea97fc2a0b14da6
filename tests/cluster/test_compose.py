import json
import subprocess

import pytest

from tests.cluster.compose import PROJECT, compose_config, new_env

SECRETS = "ADMIN_PASSWORD POSTGRES_PASSWORD REDIS_PASSWORD API_SECRET JWT_SECRET FERNET_KEY"


@pytest.fixture
def env_file(tmp_path):
    return new_env(tmp_path)


def services(env_file, **variables):
    return json.loads(compose_config(env_file, **variables).stdout)["services"]


@pytest.mark.parametrize("secret", SECRETS.split())
def test_no_secret_has_a_default(env_file, secret):
    result = compose_config(env_file, **{secret: ""})
    assert result.returncode != 0
    assert secret in result.stderr


def test_secrets_are_private_and_never_overwritten(env_file):
    before = env_file.read_text()
    with pytest.raises(subprocess.CalledProcessError):
        new_env(env_file.parent)
    assert (env_file.read_text(), env_file.stat().st_mode & 0o777) == (before, 0o600)


def test_only_the_web_interface_is_published_and_only_on_loopback(env_file):
    ports = [
        (name, port["host_ip"])
        for name, service in services(env_file, COMPOSE_PROFILES="gpu").items()
        for port in service.get("ports", [])
    ]
    assert ports == [("api-server", "127.0.0.1")]


def test_nothing_runs_as_root(env_file):
    assert "\nUSER motionmill\n" in (PROJECT / "Dockerfile").read_text()
    found = services(env_file, COMPOSE_PROFILES="gpu")
    assert int(found["set-up"]["build"]["args"]["USER_ID"]) > 0
    users = {(service["image"].split(":")[0], service.get("user")) for service in found.values()}
    assert users == {("motionmill", None), ("postgres", "postgres"), ("redis", "redis")}


@pytest.mark.parametrize(
    ("variables", "server"),
    [
        ({}, "gpu-stand-in"),
        ({"COMPOSE_PROFILES": "gpu", "CLUSTER_GPU_STAND_INS": "0"}, "gpu-worker"),
    ],
)
def test_one_worker_serves_the_gpu_queue_with_or_without_a_gpu(env_file, variables, server):
    serving = [
        name
        for name, service in services(env_file, **variables).items()
        if "gpu" in (service.get("command") or []) and service["deploy"].get("replicas", 1)
    ]
    assert serving == [server]
