"""A user's filter step. Its verdicts lie beside the cleaned records, so a new one rereads no source."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from discorpus.pipelines.extensions.loading import StepSpec, blaming, loaded_step
from discorpus.pipelines.storage.parquet import open_parquet
from discorpus.schemas.atomic import replacing


@dataclass(frozen=True)
class FilterJob:
    spec: StepSpec
    part: Path

    @property
    def file(self) -> Path:
        """A byte for each record of the part, 1 if it is dropped. There is no text in it to forget."""
        return self.part.with_suffix(f".{self.spec.fingerprint}.dropped")

    def dropped(self) -> np.ndarray:
        return np.fromfile(self.file, bool)


def judge_part(job: FilterJob) -> None:
    step, dropped = loaded_step(job.spec), bytearray()
    with open_parquet(job.part) as part:
        records = part.read([name for name in part.schema_arrow.names if name[0] != "_" or name == "_reason"])
    for record in records.to_pylist():
        if record.pop("_reason"):
            dropped.append(False)
            continue
        with blaming(job.spec.use, f"on record {record['id']}"):
            if (verdict := step.keep(record)) not in (
                True,
                False,
            ):  # A forgotten `return` would drop them all.
                raise TypeError(f"keep() returned {verdict!r:.60}, not True or False")
        dropped.append(not verdict)
    with replacing(job.file) as partial:
        partial.write_bytes(dropped)
