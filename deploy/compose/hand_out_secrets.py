"""Makes each secret once, and writes every service's share into that service's volume.

The shares are written at each start, so that NATS's permissions follow the release.
"""

import os
import secrets
from pathlib import Path

from crewdock_contracts.subjects import SERVICES
from crewdock_runtime.environment import data_dir
from crewdock_runtime.nats_config import server_config

VOLUMES = Path("/secrets")
CREWDOCK_USER = (10001, 10001)


def secret(name: str) -> str:
    file = VOLUMES / "setup" / name
    if not file.exists():
        write(file, secrets.token_hex(24))
    return file.read_text()


def write(file: Path, text: str) -> None:
    draft = file.with_name(f"{file.name}.new")
    with draft.open("w") as opened:
        print(text, end="", file=opened, flush=True)
        os.fsync(opened)
    draft.replace(file)


def database_url(role: str) -> str:
    return f"postgresql://{role}:{secret(f'postgres-{role}')}@postgres/crewdock"


def environments() -> dict[str, dict[str, str]]:
    shares = {
        service: {"CREWDOCK_NATS_URL": f"nats://{service}:{secret(f'nats-{service}')}@nats:4222"}
        for service in SERVICES
    }
    shares["api"]["CREWDOCK_OWNER_TOKEN"] = secret("owner-token")
    shares["api"]["CREWDOCK_DATABASE_URL"] = database_url("api")
    shares["outbox-relay"]["CREWDOCK_DATABASE_URL"] = database_url("relay")
    migrate = {
        "CREWDOCK_DATABASE_URL": database_url("crewdock"),
        "CREWDOCK_API_ROLE_PASSWORD": secret("postgres-api"),
        "CREWDOCK_RELAY_ROLE_PASSWORD": secret("postgres-relay"),
    }
    return {**shares, "migrate": migrate}


def main() -> None:
    for service, variables in environments().items():
        lines = [f"{name}={value}\n" for name, value in variables.items()]
        write(VOLUMES / service / "env", "".join(lines))
    passwords = {service: secret(f"nats-{service}") for service in SERVICES}
    write(VOLUMES / "nats" / "nats.conf", server_config(passwords, "0.0.0.0:4222", "/data"))
    write(VOLUMES / "postgres" / "password", secret("postgres-crewdock"))
    write(VOLUMES / "grafana" / "password", secret("grafana"))
    # Docker makes a missing host folder as root.
    os.chown(data_dir(), *CREWDOCK_USER)


if __name__ == "__main__":
    main()
