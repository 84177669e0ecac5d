"""`aeroviz import-model`."""

from pathlib import Path
from typing import Annotated

import typer

from aeroviz.cli.common import ForceOption, SpeciesOption, WorkspaceOption


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A U-Net state_dict.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default in models/, by the same name.")
    ] = None,
    predicts: Annotated[
        str,
        typer.Option(
            metavar="change|field",
            help="The change from the input, as in the authors' files, or the field itself.",
        ),
    ] = "change",
    species: SpeciesOption = "pm25",
    lead: Annotated[int, typer.Option(metavar="HOURS", help="How far ahead it forecasts.")] = 6,
    trained_on: Annotated[
        str, typer.Option(metavar="FROM..TO", help="UTC dates that it must not be scored on.")
    ] = "2021-01-01..2023-12-31",
    case: Annotated[
        str | None, typer.Option(metavar="NAME", help="A case whose grid replaces the paper's.")
    ] = None,
    force: ForceOption = False,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Turn a U-Net saved by the nowcasting paper's authors into a checkpoint."""
    import aeroviz

    checkpoint = aeroviz.import_model(
        file,
        out,
        predicts=predicts,
        species=species,
        lead=lead,
        trained_on=trained_on,
        case=case,
        force=force,
        workspace=workspace,
    )
    facts = checkpoint.facts()
    print(f"{checkpoint.path}: {facts['Forecasts']}. {facts['Notes']}")
