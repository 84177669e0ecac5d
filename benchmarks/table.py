"""The rows of the benchmark, and their targets."""

from dataclasses import dataclass
from importlib import import_module

from benchmarks.measure import Result


@dataclass(frozen=True)
class Row:
    name: str
    target: float
    job: str
    function: str  # module.function in benchmarks.rows, imported only when the row is run

    def run(self, small: bool) -> Result:
        module, function = self.function.split(".")
        return getattr(import_module(f"benchmarks.rows.{module}"), function)(small)


ROWS = (
    Row("gpu-forecast", 6, "PPN on the GPU, 64 channels, one forecast", "gpu.one_forecast"),
    Row("gpu-training", 2, "a PPN training step on the GPU", "gpu.training_step"),
    Row("gpu-month", 10, "PPN on the GPU, a month from store to scores", "gpu.month"),
)
