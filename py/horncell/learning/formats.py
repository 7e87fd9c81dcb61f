"""Skills as JSON Lines, and as the SKILL.md of the Agent Skills specification. It blocks."""

import re
import unicodedata
import uuid
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from horncell.call import Json
from horncell.errors import invalid
from horncell.learning.record import SKILL_BYTES, SUMMARY_CHARACTERS, Record
from horncell.typed import MismatchError, converted

OWN_KEY = "horncell-record"  # In `metadata`: the fields for which the specification has no place.
LONGEST_NAME = 64
FRONT_MATTER_DEPTH = 8
_DOCUMENT = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)


class FrontMatter(Struct, omit_defaults=True, rename="kebab"):
    name: Annotated[str, Meta(max_length=LONGEST_NAME)]
    description: Annotated[str, Meta(pattern=r"\S", max_length=SUMMARY_CHARACTERS)]
    license: str = ""
    compatibility: Annotated[str, Meta(max_length=500)] = ""
    allowed_tools: str | list[str] = ""
    metadata: dict[str, Any] | str = ""  # An empty one is read as text.


def record_of(data: Any, where: str) -> Json:
    try:
        return converted(data, Record).as_json()
    except (MismatchError, OverflowError) as error:
        raise invalid(f"{where} is not a skill: {error}") from error


def as_lines(skills: Iterable[Json]) -> str:
    return msgspec.json.Encoder().encode_lines(skills).decode()


def from_lines(text: str) -> Iterator[Json]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield record_of(msgspec.json.decode(line), f"Line {number}")
            except msgspec.DecodeError as error:
                raise invalid(f"Line {number} is not JSON ({error}). Each line holds one skill.") from error


def as_documents(skills: Iterable[Json]) -> dict[str, str]:
    """The text of each SKILL.md, by the name of its folder."""
    documents: dict[str, str] = {}
    for skill in skills:
        name = skill["front_matter"].get("name")
        if not _is_name(name) or name in documents:
            words = "-".join(re.findall("[a-z0-9]+", skill["summary"].lower()))[:50].strip("-") or "skill"
            name = f"{words}-{uuid.uuid5(uuid.NAMESPACE_URL, skill['skill_id']).hex[:12]}"
        documents[name] = _document(name, skill)
    return documents


def _document(name: str, skill: Json) -> str:
    said = skill["front_matter"]
    rest = {key: value for key, value in skill.items() if key not in ("summary", "recipe", "front_matter")}
    theirs = said["metadata"] if isinstance(said.get("metadata"), dict) else {}
    plain = {"name": name, "description": skill["summary"]}
    plain |= {key: said[key] for key in ("license", "compatibility", "allowed-tools") if key in said}
    lines = [f"{key}: {_quoted(value)}" for key, value in plain.items()]
    metadata = theirs | {OWN_KEY: msgspec.json.encode(rest).decode()}
    lines += ["metadata:", *(f"  {_quoted(key)}: {_quoted(value)}" for key, value in metadata.items())]
    return "\n".join(["---", *lines, "---", "", skill["recipe"].strip(), ""])


def _quoted(text: Any) -> str:
    """One line of YAML. Some readers end the front matter at any three hyphens, even within quotes."""
    import yaml

    line: str = yaml.safe_dump(str(text), default_style='"', allow_unicode=True, width=8 * SKILL_BYTES)
    return line.strip().replace("--", r"-\x2D")


def from_document(folder: str, text: str) -> Json:
    where = f"{folder[:100]}/SKILL.md"
    if not (parts := _DOCUMENT.fullmatch(text.replace("\r\n", "\n"))):
        raise invalid(f"{where} must begin with YAML front matter between two lines of ---.")
    front = _front_matter(parts[1], where)
    if not _is_name(front.name):
        raise invalid(f"{where}: a name is lower-case letters and digits, joined by single hyphens.")
    if unicodedata.normalize("NFKC", front.name) != unicodedata.normalize("NFKC", folder):
        raise invalid(f"{where}: its name, {front.name!r}, must be that of its folder.")
    metadata = front.metadata if isinstance(front.metadata, dict) else {}
    try:
        own = msgspec.json.decode(str(metadata.pop(OWN_KEY, "{}")), type=Json)
    except msgspec.DecodeError as error:
        raise invalid(f"{where}: metadata.{OWN_KEY} is not a JSON object ({error}).") from error
    front.metadata = {
        k: v if isinstance(v, str) else msgspec.json.encode(v).decode() for k, v in metadata.items()
    } or ""
    if isinstance(front.allowed_tools, list):
        front.allowed_tools = " ".join(front.allowed_tools)
    said = msgspec.to_builtins(front)
    named = {"skill_id": str(uuid.uuid5(uuid.NAMESPACE_URL, front.name))}  # So a second import replaces.
    written = {"summary": said.pop("description").strip(), "recipe": parts[2].strip(), "front_matter": said}
    return record_of(named | own | written, where)


def _front_matter(text: str, where: str) -> FrontMatter:
    """Every scalar is text, so `version: 1.10` stays as written."""
    import yaml

    try:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent) or depth > FRONT_MATTER_DEPTH:
                raise invalid(
                    f"{where}: front matter has no aliases, and at most {FRONT_MATTER_DEPTH} levels."
                )
        return converted(yaml.load(text, yaml.BaseLoader), FrontMatter)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 2 if error.problem_mark else 2
        raise invalid(f"{where}, line {line}: {error.problem}. Quote a value that holds `: `.") from error
    except (yaml.YAMLError, MismatchError) as error:
        raise invalid(f"{where} has wrong front matter: {error}") from error


def _is_name(name: Any) -> bool:
    fits = isinstance(name, str) and len(name) <= LONGEST_NAME
    return fits and name == name.lower() and bool(re.fullmatch(r"[^\W_]+(-[^\W_]+)*", name))
