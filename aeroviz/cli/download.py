"""`aeroviz download`."""

from pathlib import Path
from typing import Annotated

import typer

from aeroviz.cli.common import CaseArgument, PeriodOption, WorkspaceOption

_RECIPE_LINES = {
    "cams": '[references.CAMS]\nfiles = {}\nhindcast = false\navailable_after = "10h"',
    "analysis": "[observations]\nfiles = {}",
    "era5": "[drivers]\nweather = {}",
}


def command(
    product: Annotated[str, typer.Argument(metavar="cams|era5", help="What to download.")],
    case: CaseArgument,
    period: PeriodOption = None,
    analysis: Annotated[
        bool, typer.Option("--analysis", help="CAMS analyses of PM and weather, not forecasts.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, beside the recipe.")
    ] = None,
    workspace: WorkspaceOption = Path(),
) -> None:
    """Download CAMS or ERA5 for a case's region and period, by month. Run it again to resume."""
    import glob
    import json

    import aeroviz

    files = aeroviz.download(product, case, period, analysis=analysis, out=out, workspace=workspace)
    folder, new = files["file"].iloc[0].parent.resolve(), int(files["downloaded"].sum())
    print(f"{folder}: {new} files downloaded, {len(files) - new} already there.")
    pattern = json.dumps(f"{glob.escape(folder.as_posix())}/*.zip", ensure_ascii=False)
    lines = _RECIPE_LINES["analysis" if product == "cams" and analysis else product]
    print(f"The case uses them once its case.toml has:\n\n{lines.format(pattern)}")
