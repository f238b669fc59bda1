"""The workflow's YAML config.

YAML would read the sample `007` as 7 and the project `NO` as false. So every value is read as
text, and the schema says which are numbers.
"""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

import jsonschema
import yaml

from seal_py.core import storage
from seal_py.core.errors import InputError
from seal_py.report.thresholds import DEFAULT_THRESHOLDS
from seal_py.tools.seqal.options import AlignerOptions
from seal_py.workflow import WORKFLOW
from seal_py.workflow.sample_fields import YES_OR_NO, read_group_fields

Config = dict[str, Any]

# Bytes. Settings for each of 10,000 samples take a fifth of this.
MAX_CONFIG_BYTES = 8 << 20
# One comma might be a decimal one, so commas count as grouping only from a million on.
_NUMBER = re.compile(
    r"(\d{1,3}(?:_\d{3})+|\d{1,3}(?:,\d{3}){2,4}|\d{1,18})(\.\d*)?(e\+?\d{1,2})?\s*[%x×]?"
)


@cache
def schema() -> Config:
    loaded: Config = yaml.safe_load((WORKFLOW / "schemas" / "config.schema.yaml").read_bytes())
    aligner = {field.name: {"type": "boolean"} for field in fields(AlignerOptions)}
    for keys in (loaded["$defs"]["analysis"], loaded["properties"]):
        keys |= aligner
        keys["thresholds"]["default"] = dict(DEFAULT_THRESHOLDS)
    return loaded


def load_config(files: Sequence[storage.Location], given: Mapping[str, Any], start: Path) -> Config:
    """Later files win over earlier ones, and `given` over all. Paths come out absolute.

    `start` is the folder in which the user gave the command.
    """
    rules = schema()["properties"]
    config = {key: rule["default"] for key, rule in rules.items() if "default" in rule}
    for file in files:
        folders = [Path(file).absolute().parent, start]
        config = overlaid(config, _checked(str(file), _read_yaml(str(file)), folders))
    return overlaid(config, _checked("The options", dict(given), [start]))


def overlaid(below: Config, above: Config) -> Config:
    """Mappings are merged key by key; anything else is replaced."""
    merged = dict(below)
    for key, value in above.items():
        both_map = isinstance(value, dict) and isinstance(below.get(key), dict)
        merged[key] = overlaid(below[key], value) if both_map else value
    return merged


def locate(path: str, folders: Sequence[Path]) -> str:
    """A relative path counts from the first of `folders` that has it, or else from the first."""
    path = path.removeprefix("file://")
    if not storage.is_local(path):
        return path
    home = path == "~" or path.startswith("~/")
    places = [folder / (Path(path).expanduser() if home else path) for folder in folders]
    return str(next((place for place in places if place.exists()), places[0]))


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers what was probably meant."""
    names = {name.casefold(): name for name in known}
    if close := difflib.get_close_matches(word.casefold(), names, 1):
        return f"Did you mean {names[close[0]]!r}?"
    listed = ", ".join(list(names.values())[:20])
    return f"Choose from: {listed}." if names else "Remove it."


class _TextLoader(yaml.SafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in found if tag.endswith((":null", ":merge"))]
        for first, found in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            key.tag = key.tag.replace(":null", ":str")
            if str(key.value) in seen:
                problem = f"{key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _read_yaml(path: str) -> object:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise InputError(f"{path} is over {MAX_CONFIG_BYTES >> 20} MB. Is it the right file?")
        return yaml.load(content, _TextLoader) or {}
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path}, line {line}, is not valid YAML: {error.problem}. Indent with spaces, "
            "and put single quotes around a value that has ': ' or ' #' in it."
        ) from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path} is not YAML text. Save it as UTF-8.") from None


def _checked(source: str, content: object, folders: list[Path]) -> Config:
    config: Config = _typed(content, schema(), [source], folders)
    validator = jsonschema.Draft202012Validator(schema())
    for error in validator.iter_errors(_without_blanks(config)):
        where = _where([source, *error.absolute_path])
        if error.validator == "enum" and isinstance(error.instance, str):
            advice = suggestion(error.instance, map(str, error.validator_value))
            raise InputError(f"{where} can't be {error.instance!r}. {advice}")
        raise InputError(f"{where}: {error.message[-300:]}.")
    return config


def _typed(value: Any, rule: Config, at: list[Any], folders: list[Path]) -> Any:
    """`value` in the shape that `rule` asks for, where it can be; the validator finds the rest."""
    kind = rule["type"]
    if value is None or value == "":
        return {"array": [], "object": {}}.get(kind, rule.get("default"))
    if kind == "array":
        items = [item for item in (value if isinstance(value, list) else [value]) if item]
        return [_typed(item, rule["items"], [*at, n], folders) for n, item in enumerate(items)]
    if rule.get("format") == "read-group" and isinstance(value, str | dict):
        return read_group_fields(value, _where(at[:-1]))
    if kind == "object":
        if "additionalProperties" not in rule:
            return value
        if isinstance(value, str) and "required" in rule:
            value = {rule["required"][0]: value}
        if not isinstance(value, dict):
            raise InputError(f"{_where(at)} must hold lines like 'key: value'.")
        return {
            normalize("NFC", str(key)): _typed(
                item, _rule_for(str(key), rule, at), [*at, key], folders
            )
            for key, item in value.items()
        }
    if isinstance(value, dict | list):
        raise InputError(f"{_where(at)} takes one value.")
    text = str(value).strip()
    if kind in ("integer", "number") and (match := _NUMBER.fullmatch(text.lower())):
        number = float("".join(match.groups("")).replace(",", ""))
        return int(number) if number.is_integer() else number
    if kind == "boolean":
        return YES_OR_NO.get(text.lower(), text)
    if rule.get("format") == "path":
        return locate(text, folders[:1] if at[-1] == "output" else folders)
    return text.lower() if "enum" in rule else text


def _rule_for(key: str, rule: Config, at: list[Any]) -> Config:
    known = rule.get("properties", {})
    patterns = rule.get("patternProperties", {})
    matched = next((patterns[pattern] for pattern in patterns if re.search(pattern, key)), None)
    found: Config = known.get(key) or matched or rule["additionalProperties"]
    if not found:
        raise InputError(f"{_where(at)} has the unknown key {key!r}. {suggestion(key, known)}")
    return found


def _without_blanks(value: Any) -> Any:
    """An empty value takes back what would be inherited, whatever the key's type."""
    if isinstance(value, dict):
        return {key: _without_blanks(item) for key, item in value.items() if item is not None}
    return [_without_blanks(item) for item in value] if isinstance(value, list) else value


def _where(at: list[Any]) -> str:
    source, *keys = at
    path = " > ".join(f"entry {key + 1}" if isinstance(key, int) else str(key) for key in keys)
    return f"{source}: {path}" if keys else str(source)
