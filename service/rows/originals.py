"""The values of JSON rows as they were sent, such as the text of a category that is new."""

from collections.abc import Sequence
from typing import Any

from msgspec import Raw, json

from ...compute.arrays import Ints
from ...models.columns.schema import Schema

# An object's values stay raw, since those of unused columns were never validated.
_decode_row = json.Decoder(dict[str, Raw] | list[Any]).decode
_NULL = Raw(b"null")


class InstanceOriginals:
    """Takes valid rows, and decodes each at most once."""

    def __init__(self, instances: Sequence[Raw], schema: Schema) -> None:
        self._instances = instances
        self._schema = schema
        self._decoded: dict[int, dict[str, Raw] | list[Any]] = {}

    def __call__(self, column: str, rows: Ints) -> list[object]:
        position = self._schema.names.index(column)
        values = []
        for row in rows.tolist():
            if row not in self._decoded:
                self._decoded[row] = _decode_row(self._instances[row])
            instance = self._decoded[row]
            if isinstance(instance, dict):
                values.append(json.decode(instance.get(column, _NULL)))
            else:
                values.append(instance[position])
        return values
