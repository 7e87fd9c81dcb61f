"""latent.*: moving through an atlas of concepts that a cell keeps."""

import re
from typing import Annotated, Literal

import msgspec

from horncell.bridge import engines, prolog
from horncell.call import Context, Json
from horncell.embedding.encoder import Encoder
from horncell.embedding.service import Embedder, NoModelError
from horncell.errors import invalid
from horncell.models.service import Models
from horncell.tool import Args, doc, tool

Concept = Annotated[str, msgspec.Meta(pattern=r"\S", max_length=500)]
Atlas = Annotated[str, doc("The cell that holds the atlas.")]
Domain = Annotated[str, doc("A field to stay within.", max_length=500)]
POLES = re.compile(r"\s+(?:vs\.?|versus|to)\s+|\s*(?:<->|↔|\.\.|/)\s*", re.I)


class Expand(Args):
    seed: Annotated[Concept, doc("The concept to start from.")]
    mode: Annotated[Literal["breadth", "depth", "bridge"], doc("A bridge leads to `target`.")] = "breadth"
    target: Annotated[str, doc("The concept to reach.", max_length=500)] = ""
    levels: Annotated[int, doc("How many steps to take.", ge=1, le=6)] = 2
    format: Annotated[Literal["summary", "graph"], doc("A graph has the edges too.")] = "summary"
    domain_hint: Domain = ""
    atlas: Atlas = "atlas"


class Horizon(Args):
    known: Annotated[
        list[Concept], doc("The concepts that are already familiar.", min_length=1, max_length=20)
    ]
    domain: Domain = ""
    count: Annotated[int, doc("The most concepts.", ge=1, le=100)] = 5
    atlas: Atlas = "atlas"


class Orient(Args):
    concept: Annotated[Concept, doc("The concept to place.")]
    axes: Annotated[list[Concept], doc("Each has two poles: `cheap vs expensive`.", max_length=20)] = []
    anchors: Annotated[list[Concept], doc("Concepts to measure its nearness to.", max_length=100)] = []
    atlas: Atlas = "atlas"


@tool("latent.expand", effect="read")
async def expand(ctx: Context, args: Expand) -> Json:
    """Brainstorm: widen or deepen a concept into related ones, or bridge two concepts."""
    if (args.mode == "bridge") != bool(args.target.strip()):
        raise invalid("The mode `bridge` and a `target` go together.")
    found = await _walked(ctx, "expand", msgspec.to_builtins(args) | {"domain": args.domain_hint})
    return found if args.format == "graph" else {key: found[key] for key in found if key != "edges"}


@tool("latent.horizon", effect="read")
async def horizon(ctx: Context, args: Horizon) -> Json:
    """Brainstorm: name the concepts that lie just beyond those already known."""
    request = msgspec.to_builtins(args) | {"mode": "breadth", "seed": "", "target": ""}
    return await _walked(ctx, "horizon", request)


@tool("latent.orient", effect="read")
async def orient(ctx: Context, args: Orient) -> Json:
    """Place a concept on axes of meaning, and among anchor concepts."""
    poles = [POLES.split(axis.strip()) for axis in args.axes]
    for axis, ends in zip(args.axes, poles, strict=True):
        if len({end.lower() for end in ends if end}) != 2 or len(ends) != 2:
            raise invalid(f"The axis {axis!r} needs two different poles, as in `cheap vs expensive`.")

    def measured(encoder: Encoder) -> Json:
        here = encoder.vector(args.concept)
        position = {}
        for axis, (low, high) in zip(args.axes, (map(encoder.vector, ends) for ends in poles), strict=True):
            position[axis] = round(float((here @ (high - low) / max(1 - low @ high, 1e-6)).clip(-1, 1)), 3)
        near = [(round(float(here @ encoder.vector(name)), 3), name) for name in args.anchors]
        anchors = [{"name": name, "similarity": cosine} for cosine, name in sorted(near, reverse=True)]
        return {"position": position, "anchors": anchors}

    prolog.load("pl/latent/atlas.pl")
    found: Json = await engines.solve("atlas", "surroundings", [msgspec.to_builtins(args)], ctx.result)
    try:
        return found | await ctx.system[Embedder].run(measured)
    except NoModelError as error:
        ctx.degrade(f"The concept was placed by the atlas alone: {error.message}.")
        return found | {"position": None, "anchors": None}


async def _walked(ctx: Context, predicate: str, request: Json) -> Json:
    if not (model := ctx.system[Models].configured("explore")):
        ctx.degrade("No language model is configured, so only the stored atlas was walked.")
    prolog.load("pl/latent/atlas.pl")
    found: Json = await engines.solve("atlas", predicate, [request | {"model": model}], ctx.result)
    return found
