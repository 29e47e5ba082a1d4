"""What the page shows to bring a phone in. It holds the token, so it is no part of the status."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from service.errors import NotFound

router = APIRouter(prefix="/api/phone", tags=["phone"])
_CERTIFICATE_TYPE = "application/x-x509-ca-cert"


@dataclass(frozen=True)
class Invitation:
    url: str
    picture: str
    other_addresses: list[str]
    authority: bytes | None
    """As DER; None if the certificate is the user's own."""


class Phone(BaseModel):
    url: str | None = Field(default=None, description="For the phone, with the token. Null without --phone.")
    qr: str | None = Field(default=None, description="Its QR code, as a data URL.")
    other_addresses: list[str] = Field(default=[], description="Those that --host could choose instead.")
    has_certificate: bool = Field(default=False, description="Whether kwscope made the certificate.")


@router.get("")
async def phone(request: Request) -> Phone:
    invitation: Invitation | None = request.app.state.invitation
    if invitation is None:
        return Phone()
    return Phone(
        url=invitation.url,
        qr=invitation.picture,
        other_addresses=invitation.other_addresses,
        has_certificate=invitation.authority is not None,
    )


@router.get("/certificate", response_class=Response, responses={200: {"content": {_CERTIFICATE_TYPE: {}}}})
async def certificate(request: Request) -> Response:
    """The authority that signed the server's certificate and can sign no other, for a phone to trust."""
    invitation: Invitation | None = request.app.state.invitation
    if invitation is None or invitation.authority is None:
        raise NotFound("kwscope has made no certificate; start it with --phone, and without --tls-cert")
    headers = {"Content-Disposition": 'inline; filename="kwscope.crt"'}
    return Response(invitation.authority, media_type=_CERTIFICATE_TYPE, headers=headers)
