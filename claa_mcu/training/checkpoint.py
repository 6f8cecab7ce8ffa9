"""The state of a training after each epoch, in a file that holds only arrays."""

import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from claa_mcu.data.files import replacing
from claa_mcu.errors import ClaaError
from claa_mcu.nn.backend import tf

FORMAT = 1


@dataclass(frozen=True)
class Checkpoint:
    """`run` describes the training, so that another one neither resumes from this file nor overwrites it."""

    path: Path
    run: Mapping[str, object]

    def save(self, epochs_done: int, variables: Sequence[tf.Variable]) -> None:
        header = json.dumps({"format": FORMAT, "epochs_done": epochs_done, "run": self.run})
        with replacing(self.path) as file:
            np.savez(file, *(variable.numpy() for variable in variables), header=header)

    def restore(self, variables: Sequence[tf.Variable]) -> int:
        """Load the variables, and say how many epochs they have had: 0 where there is no checkpoint yet."""
        if not self.path.exists():
            return 0
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                header = json.loads(str(stored["header"]))
                self._check(header["format"], header["run"])
                for index, variable in enumerate(variables):
                    variable.assign(stored[f"arr_{index}"])
                return int(header["epochs_done"])
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise ClaaError(f"{self.path} is damaged or no checkpoint; move it away to start again") from error

    def _check(self, stored_format: int, stored_run: Mapping[str, object]) -> None:
        if stored_format > FORMAT:
            raise ClaaError(f"{self.path} was written by a newer claa-mcu; upgrade claa-mcu to resume from it")
        changed = [f"{key} was {stored_run[key]}" for key, value in self.run.items() if stored_run[key] != value]
        if changed:
            raise ClaaError(
                f"{self.path} belongs to another training ({', '.join(changed)}); "
                f"repeat its options to resume, delete {self.path.parent} to start again, or choose another output"
            )
