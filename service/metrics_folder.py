"""The temporary folder in which workers share their metrics, which a cleaner may remove."""

import os
from pathlib import Path


class MetricsFolder:
    """prometheus_client keeps a worker's values in files that it names after `identifier()`.

    When the identifier changes it starts new files, which is how a worker rejoins the others.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._generation = 0
        self.renew()

    def identifier(self) -> str:
        return self._identifier

    def is_intact(self) -> bool:
        return (self.path / f"counter_{self._identifier}.db").exists()

    def renew(self) -> None:
        """Count from zero in new files. Prometheus takes that for a restart."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._generation += 1
        self._identifier = f"{os.getpid()}-{self._generation}"
