#!/usr/bin/python3
"""Prints docs/reference.md, from `boldloop config` and the comments in proto/.

Usage: tools/reference.py > docs/reference.md
"""
import importlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SCHEMAS = {"feedback.proto": "Feedback messages", "control.proto": "Control messages",
           "volume.proto": "Scanner messages", "script.proto": "Script messages"}
# Debian ships it without type information.
DESCRIPTORS: Any = importlib.import_module("google.protobuf.descriptor_pb2")
FILE, MESSAGE = DESCRIPTORS.FileDescriptorProto, DESCRIPTORS.DescriptorProto
FIELD = DESCRIPTORS.FieldDescriptorProto

INTRODUCTION = """\
<!-- Made by tools/reference.py. Change settings_keys.cpp or the .proto files, not this page. -->
# Reference

Every [setting](#settings), and every field of the [feedback](#feedback-messages),
[control](#control-messages), [scanner](#scanner-messages) and [script](#script-messages) messages.
JSON has the same names. It leaves out an `optional` field or a message that is absent, and gives
all others."""


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in [header, *rows]]
    return "\n".join([f"| {lines[0]} |", "|---" * len(header) + "|",
                      *(f"| {line} |" for line in lines[1:])])


def prose(comment: str) -> str:
    """On one line, with nothing that Markdown would take for its own."""
    return re.sub(r"[*<]", r"\\\g<0>", " ".join(comment.split()))


def setting_row(section: str, key: str, default: str, comment: str) -> list[str]:
    meaning, *limits = comment.replace("# ", "").splitlines()
    values = []
    for limit in limits:
        if limit.startswith("One of "):
            values += [f"`{choice}`" for choice in limit[len("One of "):-1].split(", ")]
        else:
            values.append(limit.removeprefix("From ").removesuffix("."))
    return [f"`{section}.{key}`", f"`{default}`", ", ".join(values), prose(meaning)]


def settings() -> Iterator[str]:
    config = subprocess.run([ROOT / "build" / "boldloop", "config"], check=True, text=True,
                            stdout=subprocess.PIPE).stdout
    yield "## Settings"
    yield "Give them [in a config, or with `--set`](commands.md#settings)."
    for section, body in re.findall(r"^\[(\w+)\]\n((?:.+\n)+)", config, re.M):
        keys = re.findall(r"((?:^# .*\n)+)(\w+) = (.*)", body, re.M)
        yield f"### `{section}` keys"
        yield table(["Key", "Default", "Values", "Meaning"],
                    (setting_row(section, key, default, text) for text, key, default in keys))


def read_schemas() -> Any:
    with tempfile.NamedTemporaryFile() as output:
        subprocess.run(["protoc", "-I", ROOT / "proto", "--include_source_info",
                        f"--descriptor_set_out={output.name}", *SCHEMAS], check=True)
        files = DESCRIPTORS.FileDescriptorSet.FromString(Path(output.name).read_bytes()).file
    return {file.name: file for file in files}


def type_of(field: Any, message: Any) -> str:
    name: str = field.type_name.rpartition(".")[2]
    for nested in message.nested_type:
        if nested.name == name and nested.options.map_entry:
            return "map of " + " to ".join(type_of(part, nested) for part in nested.field)
    kind: str = (f"[{name}](#{name.lower()})" if name
                 else FIELD.Type.Name(field.type).removeprefix("TYPE_").lower())
    if field.label == FIELD.LABEL_REPEATED:
        return f"list of {kind}"
    return f"optional {kind}" if field.proto3_optional else kind


def messages(file: Any) -> Iterator[str]:
    places = {tuple(place.path): place for place in file.source_code_info.location}

    def comment(name: str, *path: int) -> str:
        if not places[path].leading_comments:
            sys.exit(f"proto/{file.name}: {name} has no comment above it. Write one.")
        return prose(places[path].leading_comments)

    yield f"## {SCHEMAS[file.name]}"
    yield (f"[`proto/{file.name}`](../proto/{file.name}): "
           + comment("syntax", FILE.SYNTAX_FIELD_NUMBER))
    for i, message in enumerate(file.message_type):
        path = FILE.MESSAGE_TYPE_FIELD_NUMBER, i
        yield f"### {message.name}"
        yield comment(message.name, *path)
        yield table(["Field", "Type", "Meaning"], (
            [f"`{field.name}`", type_of(field, message),
             comment(f"{message.name}.{field.name}", *path, MESSAGE.FIELD_FIELD_NUMBER, j)]
            for j, field in enumerate(message.field)))
        for j in range(len(message.oneof_decl)):
            names = [f"`{field.name}`" for field in message.field if not field.proto3_optional
                     and field.HasField("oneof_index") and field.oneof_index == j]
            if names:
                yield f"It has only one of {', '.join(names[:-1])} and {names[-1]}."
    for i, enum in enumerate(file.enum_type):
        yield f"### {enum.name}"
        yield comment(enum.name, FILE.ENUM_TYPE_FIELD_NUMBER, i)
        yield ", ".join(f"`{value.name}` {value.number}" for value in enum.value) + "."


def page() -> str:
    files = read_schemas()
    parts = [INTRODUCTION, *settings()]
    for name in SCHEMAS:
        parts += messages(files[name])
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    sys.stdout.write(page())
