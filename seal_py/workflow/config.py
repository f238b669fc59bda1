"""The workflow's YAML config.

YAML would read the sample `007` as 7 and the project `NO` as false. So every value is read as
text, and the schema says which are numbers.
"""

import difflib
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

import yaml

from seal_py.core import storage
from seal_py.core.declarations import Option, declared
from seal_py.core.errors import InputError, UsageError
from seal_py.pipeline.options import ReadOptions
from seal_py.report.thresholds import DEFAULT_THRESHOLDS
from seal_py.workflow import WORKFLOW
from seal_py.workflow.options import FLOWCELL_OPTIONS, RUN_OPTIONS, SAMPLE_OPTIONS, SampleSettings
from seal_py.workflow.sample_fields import OTHER_WORDS, read_group_fields, yes_or_no

Config = dict[str, Any]

SCHEMA_FILE = "schemas/config.schema.yaml"
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number"}
# Bytes. Settings for each of 10,000 samples take a fifth of this.
MAX_CONFIG_BYTES = 8 << 20
# One comma might be a decimal one, so commas count as grouping only from a million on.
_NUMBER = re.compile(
    r"(\d{1,3}(?:_\d{3})+|\d{1,3}(?:,\d{3}){2,4}|\d{1,18})(\.\d*)?(e\+?\d{1,2})?\s*[%x×]?"
)
_DECIMAL_COMMA = re.compile(r",(?=\d{1,2}\s*[%x×]?$)")
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@cache
def schema() -> Config:
    """The file has the config's structure. Each declared option is added in its place."""
    loaded: Config = yaml.safe_load((WORKFLOW / SCHEMA_FILE).read_bytes())
    run, sample = loaded["properties"], loaded["$defs"]["analysis"]
    sample["thresholds"]["default"] = dict(DEFAULT_THRESHOLDS)
    sample |= _rules(SAMPLE_OPTIONS) | _rules(declared(SampleSettings), with_defaults=True)
    run |= sample | _rules(RUN_OPTIONS, with_defaults=True)
    run["runs"]["items"]["properties"] |= _rules(FLOWCELL_OPTIONS)
    return loaded


def _rules(options: Mapping[str, Option], with_defaults: bool = False) -> Config:
    """A tool's option gets no default here, so that a plan holds only what the user set."""
    rules = {}
    for name, each in options.items():
        rule: Config = {"type": _JSON_TYPES.get(each.kind, "string")}
        rule |= {"format": "path"} if each.is_file else {}
        rule |= {"enum": list(each.choices)} if each.choices else {}
        rule |= dict(zip(("minimum", "maximum"), each.limits or (), strict=False))
        rule = {"type": "array", "items": rule} if each.repeats else rule
        rule |= {"default": each.default} if with_defaults and each.default else {}
        rules[name] = rule | {"description": each.help}
    return rules


def load_config(files: Sequence[storage.Location], given: Mapping[str, Any], start: Path) -> Config:
    """Later files win over earlier ones, and `given` over all. Paths come out absolute.

    `start` is the folder in which the user gave the command.
    """
    rules = schema()["properties"]
    config = {key: rule["default"] for key, rule in rules.items() if "default" in rule}
    for file in files:
        folders = [Path(file).absolute().parent, start]
        config = overlaid(config, _typed(_read_yaml(str(file)), schema(), [file], folders))
    return overlaid(config, _typed(dict(given), schema(), ["The options"], [start]))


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


def sample_settings(texts: Config, where: str, folders: list[Path]) -> Config:
    """Keys of a sample from elsewhere than a config, read as they would be there."""
    rule = schema()["properties"]["per_sample"]["additionalProperties"]
    return dict(_typed(texts, rule, [where], folders))


def _typed(value: Any, rule: Config, at: list[Any], folders: list[Path]) -> Any:
    """`value` as `rule` asks for it. An empty one takes back what would be inherited."""
    kind = rule["type"]
    if value is None or value == "":
        return {"array": [], "object": {}}.get(kind, rule.get("default"))
    if kind == "array":
        if isinstance(value, str) and rule["items"]["type"] == "integer":
            value = re.split(r"[\s,;|]+", value.strip("[]"))
        items = [item for item in (value if isinstance(value, list | tuple) else [value]) if item]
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
        typed = {
            normalize("NFC", str(key)): _typed(
                item, _rule_for(str(key), rule, at), [*at, key], folders
            )
            for key, item in value.items()
        }
        for key in rule.get("required", ()):
            if not typed.get(key):
                raise InputError(f"{_where(at)} has no {key}. Give one.")
        if "duplicates" not in rule.get("properties", ()):
            return typed
        try:
            ReadOptions.among(typed)  # Or a wrong platform would show only when its job starts.
        except UsageError as error:
            raise InputError(f"{_where(at)}: {error}") from None
        return _respelt(typed, _where(at))
    if isinstance(value, dict | list):
        raise InputError(f"{_where(at)} takes one value.")
    text = str(value).strip()
    if rule.get("format") == "path":
        return locate(text, folders[:1] if at[-1] == "output" else folders)
    if kind == "boolean":
        return yes_or_no(text, _where(at))
    if "enum" in rule:
        text = OTHER_WORDS.get(at[-1], {}).get(text.casefold(), text.casefold())
    typed_value = text if kind == "string" else _number(text, rule, _where(at))
    if typed_value not in rule.get("enum", [typed_value]):
        advice = suggestion(text, map(str, rule["enum"]))
        raise InputError(f"{_where(at)} can't be {str(value).strip()!r}. {advice}")
    return typed_value


def _number(text: str, rule: Config, where: str) -> float:
    is_whole = rule["type"] == "integer"
    least, most = rule.get("minimum", 0), rule.get("maximum", math.inf)
    if _AMBIGUOUS_NUMBER.fullmatch(text) and ("," in text or is_whole) and "enum" not in rule:
        raise InputError(
            f"{where} is {text!r}, which may have decimals or thousands. Write it like 2500 or 2.5."
        )
    if match := _NUMBER.fullmatch(_DECIMAL_COMMA.sub(".", text.lower())):
        number = float("".join(match.groups("")).replace(",", ""))
        if least <= number <= most and (number.is_integer() or not is_whole):
            return int(number) if number.is_integer() else number
    span = f"from {least:,} to {most:,}" if most < math.inf else f"of {least:,} or more"
    raise InputError(f"{where} can't be {text!r}. Write a {'whole ' * is_whole}number {span}.")


def _respelt(settings: Config, where: str) -> Config:
    """With the workflow's own keys in place of `SeqalSpellings`."""
    if fields := settings.pop("read_group_field", None):
        more = read_group_fields("\t".join(fields), where)
        settings["read_group"] = settings.get("read_group", {}) | more
    for switch, meaning in (("remove_duplicates", "remove"), ("no_mark_duplicates", "ignore")):
        if settings.pop(switch, None) and settings.setdefault("duplicates", meaning) != meaning:
            raise InputError(
                f"{where}: {switch} can't go with duplicates: {settings['duplicates']}."
            )
    return settings


def _rule_for(key: str, rule: Config, at: list[Any]) -> Config:
    known = rule.get("properties", {})
    patterns = rule.get("patternProperties", {})
    matched = next((patterns[pattern] for pattern in patterns if re.search(pattern, key)), None)
    found: Config = known.get(key) or matched or rule["additionalProperties"]
    if not found:
        raise InputError(f"{_where(at)} has the unknown key {key!r}. {suggestion(key, known)}")
    return found


def _where(at: list[Any]) -> str:
    source, *keys = at
    path = " > ".join(f"entry {key + 1}" if isinstance(key, int) else str(key) for key in keys)
    return f"{source}: {path}" if keys else str(source)
