"""`kwscope doctor`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from service.cli.options import DataOption, JsonFlag, ModelOption
from service.cli.terminal import EXIT_CHECK_FAILED, print_json, print_table
from service.locations import DEFAULT_PORT, SHIPPED_CONFIG, data_folder


def doctor(
    model: ModelOption = None,
    config: Annotated[Path | None, typer.Option("--config", "-c", help="Check this config too.")] = None,
    mic: Annotated[str | None, typer.Option(help="A microphone's name.", show_default="the default one")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The dashboard's port.")] = DEFAULT_PORT,
    data: DataOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Check audio, ports, model and config, and say how to mend each. It listens for 3 s and stores nothing."""
    from service.cli import checkup

    findings = [
        checkup.check_microphone(mic),
        *checkup.check_serial_ports(),
        checkup.check_network_port(port),
        checkup.check_data_folder(data_folder(data)),
        *checkup.check_model_and_config(model, config or SHIPPED_CONFIG, must_agree=bool(model and config)),
    ]
    passed = all(finding.status != "failed" for finding in findings)
    if as_json:
        print_json({"passed": passed, "findings": list(map(asdict, findings))})
    else:
        print_table((finding.status, finding.check, finding.message) for finding in findings)
    if not passed:
        raise typer.Exit(EXIT_CHECK_FAILED)
