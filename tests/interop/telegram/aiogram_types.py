"""Checks exchanges with the Bot API against aiogram's types.

The input is a list of `{method, request, result}`. The output lists what is wrong with each.
"""

import json
import sys
from collections.abc import Iterator
from typing import Any

from aiogram import methods
from aiogram.enums import ChatAction, MessageEntityType
from aiogram.types import BufferedInputFile
from pydantic import BaseModel, TypeAdapter, ValidationError


def unknown_in(value: object) -> Iterator[str]:
    """aiogram keeps the fields that it does not know, and takes any string for these two lists of names."""
    if isinstance(value, list):
        for item in value:
            yield from unknown_in(item)
    elif isinstance(value, BaseModel):
        yield from (f"unknown field {name}" for name in value.model_extra or {})
        for name, field in value:
            names = {"MessageEntity.type": MessageEntityType, "SendChatAction.action": ChatAction}
            known = names.get(f"{type(value).__name__}.{name}")
            if known and field not in list(known):
                yield f"unknown {name} {field}"
            yield from unknown_in(field)


def faults_in(method: str, request: dict[str, Any], result: object = None) -> list[str]:
    kind = getattr(methods, method[0].upper() + method[1:])
    files = {name: BufferedInputFile(b"", "file") for name in ("photo", "document") if name in request}
    try:
        # A form has only strings, which Telegram converts.
        parsed = kind.model_validate(request | files) if files else kind.model_validate_json(json.dumps(request), strict=True)
        answer = None if result is None else TypeAdapter(kind.__returning__).validate_python(result)
    except ValidationError as error:
        return [f"{fault['type']} at {fault['loc']}" for fault in error.errors()]
    return list(unknown_in([parsed, answer]))


if __name__ == "__main__":
    print(json.dumps([faults_in(**exchange) for exchange in json.load(sys.stdin)]))
