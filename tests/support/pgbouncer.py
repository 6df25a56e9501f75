"""Postgres that insists on TLS, and a real PgBouncer in transaction mode in front of it."""

import contextlib
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import asyncpg

from tests.support.missing import require_program
from tests.support.postgres import PostgresServer
from tests.support.server import HOST, START_DEADLINE_S, free_port

_TURN_TLS_ON = """
cd "$PGDATA" && printf %s "$KEY" >server.key && printf %s "$CERTIFICATE" >server.crt &&
chmod 600 server.key && echo 'ssl = on' >>postgresql.conf &&
printf '%s\\n' 'local all all trust' 'hostssl all all all scram-sha-256' >pg_hba.conf
"""


def self_signed(folder):
    """A key, and its certificate for loopback."""
    folder.mkdir()
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    making = [require_program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    options = ["-subj", "/CN=database", "-addext", f"subjectAltName=IP:{HOST}"]
    command = [*making, *options, "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return key, certificate


class TlsPostgres(PostgresServer):
    def insist_on_tls(self, key, certificate):
        files = {"KEY": key.read_text(), "CERTIFICATE": certificate.read_text()}
        done = self.container.exec_run(
            ["sh", "-c", _TURN_TLS_ON], user="postgres", environment=files
        )
        assert done.exit_code == 0, done.output
        self.restart()

    async def _execute(self, statement):
        connection = await asyncpg.connect(self.url)
        try:
            await connection.execute(statement)
        finally:
            await connection.close()


@contextlib.contextmanager
def pgbouncer(postgres, key, certificate):
    """Gives its port. Transactions take turns on its servers, so none finds what another left."""
    port = free_port()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        settings = f"""
            [databases]
            * = host={postgres.host} port={postgres.port}
            [pgbouncer]
            listen_addr = {HOST}
            listen_port = {port}
            unix_socket_dir =
            auth_type = scram-sha-256
            auth_file = {folder}/users
            pool_mode = transaction
            default_pool_size = 3
            server_round_robin = 1
            server_reset_query_always = 1
            server_tls_sslmode = require
            client_tls_sslmode = require
            client_tls_key_file = {folder}/key
            client_tls_cert_file = {folder}/certificate
        """
        for file, text in {
            "pgbouncer.ini": "\n".join(map(str.strip, settings.splitlines())),
            "users": f'"{postgres.user}" "{postgres.password}"\n',
            "key": key.read_text(),
            "certificate": certificate.read_text(),
        }.items():
            (folder / file).write_text(text)
            (folder / file).chmod(0o644)
        not_root = ["--user", "nobody"] if os.geteuid() == 0 else []
        command = [require_program("pgbouncer"), "--quiet", *not_root, folder / "pgbouncer.ini"]
        with subprocess.Popen(command) as process:
            try:
                _until_it_listens(process, port)
                yield port
            finally:
                process.kill()


def _until_it_listens(process, port):
    deadline = time.monotonic() + START_DEADLINE_S
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection((HOST, port)):
            return
        time.sleep(0.05)
    raise AssertionError("PgBouncer did not start.")
