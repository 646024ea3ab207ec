"""How long the README's first build takes from nothing but the downloaded sources."""

from pathlib import Path

from ..baselines.pool import CORES
from ..process import run
from ..report import Findings, at_most, progress
from ..workspace import Workspace, clear

_PROJECT = Path(__file__).resolve().parents[2]


def measure(workspace: Workspace) -> Findings:
    progress("build: this takes minutes")
    target = workspace.folder / "target"
    run(["cargo", "fetch", "--locked"], cwd=_PROJECT)
    build = run(["cargo", "build", "--locked", "--target-dir", target], cwd=_PROJECT)
    clear(target)
    compiler = run(["rustc", "--version"], cwd=_PROJECT).output.strip()
    return Findings(
        targets=[at_most(f"cold `cargo build` on {CORES} cores", build.seconds / 60, 10, "{:.1f} min")],
        details=[f"One run into an empty folder, with {compiler}. The largest process took {build.peak_mb:.0f} MB."],
    )
