"""Checks JSON against the types of Anthropic's and OpenAI's SDKs.

Each line of input is `[api, "request" or "answer", body]`. Each line of output lists what is wrong with that body.
"""

import json
import sys
from typing import Any

from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import (
    CompletionCreateParamsNonStreaming,
)
from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator

TYPES: dict[tuple[str, str], Any] = {
    ("anthropic", "request"): MessageCreateParamsNonStreaming,
    ("anthropic", "answer"): Message,
    ("openai", "request"): CompletionCreateParamsNonStreaming,
    ("openai", "answer"): ChatCompletion,
}


def with_lists(schema: Any) -> Any:
    """Makes a list of each `Iterable`, whose items pydantic would check only when someone reads them."""
    if isinstance(schema, list | tuple):
        return type(schema)(with_lists(item) for item in schema)
    if not isinstance(schema, dict):
        return schema
    copy = {key: with_lists(value) for key, value in schema.items()}
    return {**copy, "type": "list"} if copy.get("type") == "generator" else copy


def validator_of(sdk_type: Any) -> SchemaValidator:
    adapter = TypeAdapter(sdk_type)
    # The SDKs put off building their models' schemas until they are used.
    adapter.rebuild()
    return SchemaValidator(with_lists(adapter.core_schema))


def faults_in(body: object, validator: SchemaValidator) -> list[dict[str, object]]:
    """A value that fits no member of a union has the faults of every member."""
    try:
        validator.validate_json(json.dumps(body), strict=True, extra="forbid")
    except ValidationError as error:
        return [{"kind": fault["type"], "path": fault["loc"]} for fault in error.errors()]
    return []


def main() -> None:
    validators = {name: validator_of(sdk_type) for name, sdk_type in TYPES.items()}
    for line in sys.stdin:
        api, direction, body = json.loads(line)
        print(json.dumps(faults_in(body, validators[api, direction])), flush=True)


if __name__ == "__main__":
    main()
