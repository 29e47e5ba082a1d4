"""A certificate for this computer's address, kept with its key in one private file.

An iPhone can be told to trust only an authority. So each certificate has one of its own, whose key is thrown away:
a phone that trusts it trusts this one certificate, and nothing that a thief of the file could make.
"""

import contextlib
import ipaddress
import secrets
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from service.output_files import PRIVATE, write_file

FILE_NAME = "phone.pem"
# iOS refuses more than 825 days.
_LIFE = timedelta(days=365)
_LEAST_LEFT = timedelta(days=7)
_CLOCK_SLACK = timedelta(days=1)
_MOST_BYTES = 100_000
_KEY_USES = (
    *("digital_signature", "content_commitment", "key_encipherment", "data_encipherment", "key_agreement"),
    *("key_cert_sign", "crl_sign", "encipher_only", "decipher_only"),
)
_UNUSABLE = (OSError, ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm, x509.InvalidVersion)


def keep_certificate(path: Path, host: str, now: datetime | None = None) -> bytes:
    """See that `path` holds a key and a chain that are good for `host`, and return their authority as DER."""
    now, names = now or datetime.now(UTC), x509.SubjectAlternativeName(map(_name, dict.fromkeys([host, "127.0.0.1"])))
    with contextlib.suppress(*_UNUSABLE, x509.ExtensionNotFound), path.open("rb") as file:
        if authority := _authority_if_good(file.read(_MOST_BYTES), names, now):
            with contextlib.suppress(OSError):  # Not every disk has permissions.
                path.chmod(PRIVATE)
            return authority.public_bytes(serialization.Encoding.DER)
    key, chain = _make(names, now)
    parts = [
        key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        *(certificate.public_bytes(serialization.Encoding.PEM) for certificate in chain),
    ]
    write_file(path, b"".join(parts), mode=PRIVATE)
    return chain[-1].public_bytes(serialization.Encoding.DER)


def _authority_if_good(pem: bytes, names: x509.SubjectAlternativeName, now: datetime) -> x509.Certificate | None:
    own, authority = x509.load_pem_x509_certificates(pem)
    own.verify_directly_issued_by(authority)
    authority.verify_directly_issued_by(authority)
    is_good = (
        serialization.load_pem_private_key(pem, None).public_key() == own.public_key()
        and own.extensions.get_extension_for_class(x509.SubjectAlternativeName).value == names
        and own.not_valid_before_utc <= now <= own.not_valid_after_utc - _LEAST_LEFT
    )
    return authority if is_good else None


def _make(
    names: x509.SubjectAlternativeName, now: datetime
) -> tuple[ec.EllipticCurvePrivateKey, list[x509.Certificate]]:
    key, signer = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    # A phone may still trust an earlier authority, which must not be taken for this one.
    issuer = _called(f"kwscope {now:%Y-%m-%d} {secrets.token_hex(2)}")

    def certificate(subject: x509.Name, owner: ec.EllipticCurvePrivateKey, use: str) -> x509.CertificateBuilder:
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(issuer)
            .public_key(owner.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - _CLOCK_SLACK)
            .not_valid_after(now + _LIFE)
            .add_extension(x509.BasicConstraints(ca=owner is signer, path_length=None), critical=True)
            .add_extension(x509.KeyUsage(**{name: name == use for name in _KEY_USES}), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(owner.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
        )

    own = (
        certificate(_called("kwscope"), key, "digital_signature")
        .add_extension(names, critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
    )
    return key, [draft.sign(signer, hashes.SHA256()) for draft in (own, certificate(issuer, signer, "key_cert_sign"))]


def _called(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())
