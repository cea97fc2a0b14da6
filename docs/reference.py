"""Prints docs/reference.md from the extractors' and settings' own declarations."""

import json
from inspect import cleandoc
from itertools import groupby

from features.contract import Options
from features.registry import EXTRACTORS
from pipeline.settings import Settings


def tables() -> list[str]:
    lines = []
    for table, extractor in EXTRACTORS.items():
        needs = "".join(f" Needs `{needed}`." for needed in extractor.needs)
        lines += ["", f"### {table}", "", cleandoc(extractor.__doc__) + needs, ""]
        lines += ["| Column | Type | Meaning |", "|---|---|---|"]
        for meaning, group in groupby(extractor.schema, lambda field: field.metadata[b"meaning"]):
            first, *rest = group
            name = f"`{first.name}`" + (f" and {len(rest)} like it" if rest else "")
            kind = str(first.type).replace("item: ", "")
            lines.append(f"| {name} | `{kind}` | {meaning.decode()} |")
    return lines


def settings(model: type[Options] = Settings, prefix: str = "") -> list[str]:
    lines = []
    for name, field in model.model_fields.items():
        if isinstance(field.default, Options):
            lines += settings(type(field.default), f"{name}.")
        else:
            lines.append(
                f"| `{prefix}{name}` | `{json.dumps(field.default)}` | {field.description} |"
            )
    return lines


if __name__ == "__main__":
    print(
        "# Tables and settings",
        "",
        "Written from the code by `make docs`.",
        "",
        "## Tables",
        "",
        "Every table starts with `recording`, the id of the file's bytes. `read` and `export` put",
        "`video` before it. [Features](features.md) has the conventions and formulas.",
        *tables(),
        "",
        "## Settings",
        "",
        "| Key | Default | Meaning |",
        "|---|---|---|",
        *settings(),
        sep="\n",
    )
