"""The connection file: a scheduler's address and the keys to it, for its owner's eyes only."""

import datetime
import json
import os
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from seal_py.core.errors import InputError, UsageError

CONNECTION_FORMAT = 1
CONNECTION_FILE = "cluster.json"
# The keys end with the cluster's folder, not on a date: a store is meant to outlive any term.
KEY_LIFE = datetime.timedelta(days=36500)


@dataclass(frozen=True)
class Connection:
    """A scheduler's address and keys. Without keys, Dask's own configuration decides on TLS."""

    address: str
    certificate: str | None = field(default=None, repr=False)
    key: str | None = field(default=None, repr=False)

    @classmethod
    def find(cls, where: str | os.PathLike[str]) -> Self:
        """`where` is a connection file, its folder, Dask's own scheduler file, or an address."""
        where = os.fspath(where)
        path = Path(where, CONNECTION_FILE) if Path(where).is_dir() else Path(where)
        if path.exists():
            return cls._read(path)
        host, _, port = where.rpartition(":")
        if host.lower() in ("local", "slurm"):
            raise UsageError(
                f"{where} lasts for one job, so it has no store and can't be joined. "
                "Start a lasting cluster with `seal cluster start`, and name its connection file."
            )
        if host and port.isdigit():
            return cls(where)
        raise UsageError(
            f"There is no connection file {path}. --cluster takes such a file, a Dask "
            "scheduler's address such as tcp://head:8786, local:N or slurm:N."
        )

    @classmethod
    def with_new_keys(cls, address: str) -> Self:
        """One self-signed certificate, which every process shows and is alone in trusting."""
        from cryptography import x509
        from cryptography.hazmat.primitives import hashes, serialization
        from cryptography.hazmat.primitives.asymmetric import ec

        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "seal")])
        yesterday = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=1)
        certificate = x509.CertificateBuilder(
            name,
            name,
            key.public_key(),
            x509.random_serial_number(),
            yesterday,
            yesterday + KEY_LIFE,
        ).sign(key, hashes.SHA256())
        pem = serialization.Encoding.PEM
        secret = key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        return cls(address, certificate.public_bytes(pem).decode(), secret.decode())

    def security(self) -> Any:
        from distributed.security import Security

        if self.certificate is None:
            return Security()
        roles = ("client", "scheduler", "worker")
        return Security(
            require_encryption=True,
            tls_ca_file=self.certificate,
            **{f"tls_{role}_cert": self.certificate for role in roles},
            **{f"tls_{role}_key": self.key for role in roles},
        )

    def write(self, path: Path) -> None:
        # A temporary file is private from its first moment.
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            json.dump({"format": CONNECTION_FORMAT, **asdict(self)}, file, indent=1)
        Path(file.name).replace(path)

    @classmethod
    def _read(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_bytes())
            connection = cls(
                str(content["address"]), content.get("certificate"), content.get("key")
            )
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{path} is not a connection file. `seal cluster start DIR` writes one as "
                f"DIR/{CONNECTION_FILE}."
            ) from None
        if content.get("format", CONNECTION_FORMAT) != CONNECTION_FORMAT:
            raise InputError(f"{path} was written by another version of Seal. Use that version.")
        return connection
