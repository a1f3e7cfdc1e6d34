"""The base of every record, and content digests."""

import hashlib
import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    # Schemas are built on first use, so a command pays only for the records it touches.
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        allow_inf_nan=False,
        ser_json_bytes="base64",
        val_json_bytes="base64",
    )

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed. The values are not validated."""
        if unknown := changes.keys() - self.__pydantic_fields__.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)}")
        return self.model_copy(update=changes)


class Saved(Record):
    """A record in a file that teams share: a teammate's newer release may have added keys."""

    model_config = ConfigDict(extra="allow")


def digest(*parts: object) -> str:
    """A stable hash of JSON values. It takes no record: digests.py defines what of each one counts."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def compact(value: object) -> str:
    """JSON as JavaScript's JSON.stringify writes it."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
