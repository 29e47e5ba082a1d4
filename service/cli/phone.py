"""What `serve --phone` prints."""

import io
import sys
from typing import TYPE_CHECKING

from service.cli.terminal import say, tell

if TYPE_CHECKING:
    from service.server.phone.opening import PhoneAccess


def invite_phone(access: "PhoneAccess") -> None:
    from rich.console import Console

    say(f"On a phone in the same network, open {access.invitation.url}")
    access.code.terminal(out=(drawing := io.StringIO()), compact=True)
    try:
        drawing.getvalue().encode(sys.stdout.encoding)
    except UnicodeEncodeError:
        tell("This console cannot draw the QR code; click Phone on the dashboard for it.")
    else:
        # The blocks are the light squares, so a light theme would give the code's negative.
        console = Console()
        for row in drawing.getvalue().splitlines():
            console.out(row, style="bright_white on black", highlight=False, end="")
            console.line()
    if access.invitation.authority:
        tell("The phone will warn of the certificate, which this computer made itself; go on to the page.")
    if others := access.invitation.other_addresses:
        tell(f"If the phone gets no answer, choose another address with --host: {', '.join(others)}")
