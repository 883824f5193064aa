"""The service's settings. Each comes from its SVMSERVE_ variable, however it was started."""

import re
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from ..compute.threads import cores

MEGABYTE = 2**20
TIMEOUTS_PER_UPLOAD = 3  # a whole body may take this many times the longest silence

_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/\sA-Z*]+")


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SVMSERVE_", env_ignore_empty=True)

    store: str | None = None
    model: str | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=3000, ge=1, le=65535)
    grpc_port: int | None = Field(default=None, ge=1, le=65535)
    workers: PositiveInt | Literal["auto"] = 1
    bake: str = ""  # the models that `bentoml build` puts in, such as churn,fraud:3

    api_key: SecretStr | None = None
    no_auth: bool = False
    cors: str = ""  # origins, with commas between them
    access_log: bool = False
    log_to: str | None = None  # the prediction log's folder or URL

    # Load balancers keep an idle connection for 60 s, and must be the ones to close it.
    keep_alive: PositiveFloat = 75
    client_timeout: PositiveFloat = 20

    max_body_mb: PositiveFloat = 16
    max_rows: int = Field(default=10_000, ge=1, le=100_000)
    # These three hold for each worker.
    max_in_flight: PositiveInt = 16  # large requests
    max_held_mb: PositiveFloat = 320  # bodies and replies
    max_loaded_mb: PositiveFloat = 1024  # models

    @field_validator("api_key")
    @classmethod
    def _is_not_blank(cls, key: SecretStr | None) -> SecretStr | None:
        if key and not key.get_secret_value().strip():
            raise ValueError("it holds only spaces")
        return key

    @field_validator("cors")
    @classmethod
    def _lists_origins(cls, origins: str) -> str:
        """A browser compares origins letter by letter, so a near miss would silently fail."""
        for origin in _split(origins):
            if not _ORIGIN.fullmatch(origin):
                raise ValueError(
                    f"{origin!r} is no origin: write it like https://app.example.com, "
                    "in lower case and without a path"
                )
        return origins

    @property
    def cors_origins(self) -> list[str]:
        return _split(self.cors)

    @property
    def baked_references(self) -> list[str]:
        return _split(self.bake)

    @property
    def max_body_bytes(self) -> int:
        return int(self.max_body_mb * MEGABYTE)

    @property
    def upload_timeout(self) -> float:
        return TIMEOUTS_PER_UPLOAD * self.client_timeout

    @property
    def worker_count(self) -> int:
        if self.workers == "auto":
            return cores()
        return self.workers


def _split(items: str) -> list[str]:
    return items.replace(",", " ").split()
