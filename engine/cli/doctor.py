"""`unburn doctor`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from unburn.errors import UsageError

from .options import Device, Overwrite


def doctor(
    device: Device = "auto",
    self_test: Annotated[
        bool, typer.Option("--self-test", help="Also clean a sample clip on that path, and check the result.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as one JSON list.")] = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Run the self-test and the benchmarks, and write it all to a file to share."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Say what this machine has, which path a job would take and why, and how to get what is missing."""
    from unburn.diagnosis import Finding, diagnose

    if report:
        from unburn.networks.backend import gpu_ordinal

        from .doctor_report import write_report

        gpu_ordinal(device)
        if as_json:
            raise UsageError("--report writes its JSON to the file; leave out --json")
        raise typer.Exit(0 if write_report(report, device, overwrite, partial(typer.echo, err=True)) else 1)

    findings: list[Finding] = []

    def all_findings() -> Iterator[Finding]:
        yield from diagnose(device)
        if self_test and findings[-1].works:
            from unburn.self_test import self_test as run_self_test

            yield from run_self_test(device, findings)

    for finding in all_findings():
        findings.append(finding)
        if not as_json:
            typer.echo(f"{'ok' if finding.works else '--'}  {finding.topic:<18}{finding.detail}")
            if finding.remedy:
                typer.echo(f"{'':<22}To get it: {finding.remedy}")
    if as_json:
        typer.echo(json.dumps([asdict(finding) for finding in findings]))
    if not findings[-1].works:
        raise typer.Exit(1)
