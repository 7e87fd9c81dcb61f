"""`skills.*`: the flows that an account has saved. Each is also a tool of this suite."""

from typing import Annotated

from horncell.call import Context, Json
from horncell.errors import invalid
from horncell.flows.skills import Skills
from horncell.tool import Args, doc, tool


class Named(Args):
    skill_id: Annotated[str, doc("Its id or its name.")]


@tool("skills.list", effect="none")
async def listing(ctx: Context, args: Args) -> Json:
    """List your saved skills."""
    skills = await ctx.system[Skills].all(ctx.caller)
    return {"skills": [skill.summary() for skill in skills], "total": len(skills)}


@tool("skills.get", effect="none", synonyms={"name": "skill_id"})
async def get(ctx: Context, args: Named) -> Json:
    """Show the steps and inputs of a saved skill."""
    skill = await ctx.system[Skills].get(ctx.caller, args.skill_id)
    return skill.summary() | {"input_schema": skill.input_schema, "plan": skill.steps}


@tool("skills.delete", effect="write", synonyms={"name": "skill_id"})
async def delete(ctx: Context, args: Named) -> Json:
    """Delete a saved skill."""
    if "@" in args.skill_id:
        raise invalid("A skill is deleted with all its versions. Give its id alone.")
    skills = ctx.system[Skills]
    await skills.delete(skill := await skills.get(ctx.caller, args.skill_id))
    return {"deleted": skill.id}
