"""Writes the secrets that docker-compose.yml needs to `.env`, and makes its folders."""

import base64
import os
import secrets
import sys
from pathlib import Path

CHOICES = """
# Paths as the containers see them, or s3:// URLs. docs/cluster.md has the other settings.
# CLUSTER_LABELS=/inputs/labels.csv
CLUSTER_CONFIG=/inputs/settings.toml
# CLUSTER_CPU_WORKERS=2

# With an NVIDIA GPU:
# COMPOSE_PROFILES=gpu
# CLUSTER_BUILD=cuda129
# CLUSTER_GPU_STAND_INS=0
"""


def main() -> None:
    file = Path(".env")
    if file.exists():
        sys.exit(".env is there already. New secrets would lock Airflow out of its database.")
    names = "ADMIN_PASSWORD", "POSTGRES_PASSWORD", "REDIS_PASSWORD", "API_SECRET", "JWT_SECRET"
    values = {name: secrets.token_hex(32) for name in names}
    values["FERNET_KEY"] = base64.urlsafe_b64encode(secrets.token_bytes(32)).decode()
    user_id = os.getuid() or 1000  # the containers never run as root
    for folder in ("cluster/inputs/videos", "cluster/store"):
        Path(folder).mkdir(parents=True, exist_ok=True)
    if not (settings := Path("cluster/inputs/settings.toml")).exists():
        settings.write_text('profile = "full"  # "light" is far quicker without a GPU\n')
    os.chown("cluster/store", user_id, -1)
    file.touch(0o600)
    lines = [f"{name}={value}\n" for name, value in (values | {"USER_ID": user_id}).items()]
    file.write_text("".join(lines) + CHOICES)
    print("Wrote .env. Sign in to Airflow as admin, with its ADMIN_PASSWORD.")


if __name__ == "__main__":
    main()
