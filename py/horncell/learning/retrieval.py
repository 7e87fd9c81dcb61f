"""Finding skills by meaning, and by their words when there is no embedding model."""

import asyncio

from horncell.call import Context, Json
from horncell.catalog.lexical import Lexicon, terms
from horncell.catalog.mesh import Meshes
from horncell.catalog.ranking import LONGEST_TEXT, weights_of
from horncell.embedding.service import Embedder, NoModelError, unpacked


async def ranked(ctx: Context, query: str, skills: list[Json]) -> list[Json]:
    """Those that have anything to do with `query`, each with a `score`. Deprioritized ones come last."""
    if not skills:
        return []
    headings = [
        ". ".join([each["summary"], *each["retrieval_labels"], *each["applicability_conditions"]])
        for each in skills
    ]
    texts = [f"{heading} {each['recipe']}" for heading, each in zip(headings, skills, strict=True)]
    words = await asyncio.to_thread(lambda: Lexicon(terms(t[:LONGEST_TEXT]) for t in texts).scores(query))
    embedder, weights = ctx.system[Embedder], weights_of(ctx.system[Meshes].of(ctx.caller))
    try:
        vectors = unpacked(await embedder.store([heading[:LONGEST_TEXT] for heading in headings]))
        cosines = await embedder.run(lambda encoder: vectors @ encoder.vector(query))
        scores = (cosines - weights.chance).clip(0) + weights.words * words
    except NoModelError as error:
        ctx.degrade(f"Skills were matched by words only, because {error.message}.")
        scores = weights.words_alone * words
    scored = [each | {"score": round(float(n), 3)} for each, n in zip(skills, scores, strict=True) if n > 0]
    return sorted(scored, key=lambda each: (each["deprioritized"], -each["score"]))
