"""A chain of certificates for the loopback store, of the kind that S3 shows."""

import datetime
import ipaddress
from pathlib import Path

import certifi
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

PEM = serialization.Encoding.PEM
type Holder = tuple[rsa.RSAPrivateKey, x509.Certificate]


def _issue(name: str, issuer: Holder | None, is_authority: bool) -> Holder:
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        issuer[1].subject if issuer else subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        now - day,
        now + day,
    ).add_extension(x509.BasicConstraints(is_authority, None), critical=True)
    if not is_authority:
        address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
        builder = builder.add_extension(x509.SubjectAlternativeName([address]), critical=False)
    return key, builder.sign(issuer[0] if issuer else key, hashes.SHA256())


def make_chain(folder: Path) -> tuple[Path, Path]:
    """Gives the server's key with its chain, and a bundle of the usual roots with the chain's."""
    root = _issue("root", None, is_authority=True)
    middle = _issue("intermediate", root, is_authority=True)
    key, leaf = _issue("store", middle, is_authority=False)
    private = key.private_bytes(
        PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    server, bundle = folder / "server.pem", folder / "bundle.pem"
    server.write_bytes(private + leaf.public_bytes(PEM) + middle[1].public_bytes(PEM))
    bundle.write_bytes(Path(certifi.where()).read_bytes() + root[1].public_bytes(PEM))
    return server, bundle
