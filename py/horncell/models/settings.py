"""Which model serves which task: `[models.TASK]` in horncell.toml, and the `HORNCELL_MODEL*` variables."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct
from msgspec.structs import replace

from horncell.config import Settings, section
from horncell.errors import HorncellError

DEFAULT = "default"
HOW = (
    "Set HORNCELL_MODEL_URL and HORNCELL_MODEL (and HORNCELL_MODEL_KEY) where horncell starts, "
    "or write [models.default] in horncell.toml."
)


@section("models", named=True)
class ModelSettings(Settings, frozen=True):
    model: str
    url: str = ""  # Without one, the default's endpoint and key.
    api: Literal["openai", "anthropic"] = "openai"
    key_variable: str = ""
    timeout: Annotated[float, Meta(gt=0)] = 120
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    input_credits: Annotated[float, Meta(ge=0, le=1e9)] = 1  # For 1,000 tokens.
    output_credits: Annotated[float, Meta(ge=0, le=1e9)] = 4
    thinking_tokens: Annotated[int, Meta(ge=0)] = 8_000  # Added to `max_tokens`, once it is seen to reason.
    extra: dict[str, Any] = {}  # More fields for each request's body.


class Choice(Struct, frozen=True):
    """The models that can be used, by task, and what is wrong with the others."""

    models: dict[str, ModelSettings]
    problems: dict[str, str]

    def of(self, task: str) -> ModelSettings:
        task = task if task in self.models or task in self.problems else DEFAULT
        if task in self.problems:
            raise HorncellError("model_required", f"The model for {task} {self.problems[task]}")
        if task not in self.models:
            raise HorncellError("model_required", f"This needs a language model, and none is set. {HOW}")
        return self.models[task]


def chosen(sections: Mapping[str, ModelSettings], environ: Mapping[str, str]) -> Choice:
    models = dict(sections)
    url, name = environ.get("HORNCELL_MODEL_URL", ""), environ.get("HORNCELL_MODEL", "")
    if url or name:
        key = "HORNCELL_MODEL_KEY" if environ.get("HORNCELL_MODEL_KEY") else ""
        base = models.get(DEFAULT, ModelSettings(model=""))
        base = replace(base, url=url, api="openai", key_variable=key) if url else base
        models[DEFAULT] = replace(base, model=name or base.model)
    if default := models.get(DEFAULT):
        endpoint = {"url": default.url, "api": default.api, "key_variable": default.key_variable}
        models = {task: model if model.url else replace(model, **endpoint) for task, model in models.items()}
    problems = {task: problem for task, model in models.items() if (problem := _problem(model, environ))}
    return Choice({task: model for task, model in models.items() if task not in problems}, problems)


def host_of(model: ModelSettings) -> str:
    """The part of its URL that can be shown: the rest may hold a secret."""
    return urlsplit(model.url).netloc.rpartition("@")[2]


def _problem(model: ModelSettings, environ: Mapping[str, str]) -> str:
    if not model.model:
        return "has no name. Set HORNCELL_MODEL, or `model` in its section."
    try:
        parts = urlsplit(model.url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        return "needs a URL like http://localhost:11434/v1. Set HORNCELL_MODEL_URL, or `url` in its section."
    key = environ.get(model.key_variable, "").strip()
    if model.key_variable and not (key and key.isascii() and key.isprintable()):
        return "has no usable key: set the variable that `key_variable` names where horncell starts."
    return ""
