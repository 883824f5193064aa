"""The service's settings. Each comes from its SVMSERVE_ variable, however it was started."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from ..compute.threads import cores


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SVMSERVE_", env_ignore_empty=True)

    store: Path | None = None
    model: str | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=3000, ge=1, le=65535)
    workers: PositiveInt | Literal["auto"] = 1
    bake: str = ""  # the models that `bentoml build` puts in, such as churn,fraud:3

    api_key: SecretStr | None = None
    no_auth: bool = False
    access_log: bool = False

    max_body_mb: PositiveFloat = 16
    max_rows: int = Field(default=10_000, ge=1, le=100_000)
    max_in_flight: PositiveInt = 16  # large requests, for each worker
    max_loaded_mb: PositiveFloat = 1024  # models, for each worker

    @field_validator("api_key")
    @classmethod
    def _is_not_blank(cls, key: SecretStr | None) -> SecretStr | None:
        if key and not key.get_secret_value().strip():
            raise ValueError("it holds only spaces")
        return key

    @property
    def worker_count(self) -> int:
        return cores() if self.workers == "auto" else self.workers
