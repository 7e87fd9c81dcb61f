"""`sleep`, and `library` for what it learned."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from horncell.cli.options import Account, AsJson, HomeOption, Store
from horncell.cli.reach import Json, call_once
from horncell.cli.terminal import print_json, print_lines, write_file
from horncell.errors import invalid
from horncell.home import Home

DOCUMENT = "SKILL.md"
library = Typer(name="library", help="List, import and export learned skills.", no_args_is_help=True)


def _call(home: Path | None, account: str, store: str | None, tool: str, args: Json) -> Json:
    return call_once(Home(home), tool, {"head": False, **args}, account=account, store=store)


def sleep(
    home: HomeOption = None,
    model: Annotated[bool | None, Option(help="Have a language model mine and judge.")] = None,
    as_json: AsJson = False,
    account: Account = "default",
    store: Store = None,
) -> None:
    """Mine the recorded turns for skills, so that repeated goals stop needing a model."""
    report = _call(home, account, store, "sleep.run", {"model": model})
    print_json(report) if as_json else print_lines(_told(report))


def _told(report: Json) -> Iterator[str]:
    learned = report["learned"]
    yield f"Read {_count(report['turns'], 'turn')} and learned {_count(len(learned), 'skill')}."
    yield from (f"  + {each['summary']}  (from {_count(each['held'], 'turn')})" for each in learned)
    yield from (f"Not kept: {each['summary']}\n  {each['why']}" for each in report["dropped"])
    for each in report["reviewed"]:
        change = each["rule"].capitalize() if each["value"] else "Restored"
        yield f"{change}: {each['summary']}\n  {each['why']}"
    yield from report["notes"]


def _count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


@library.command("list")
def list_(home: HomeOption = None, account: Account = "default", store: Store = None) -> None:
    """Show each skill, and how often it has worked and failed."""
    skills = _call(home, account, store, "library.list", {})["skills"]
    for each in skills:
        note = f"  [quarantined: {each['quarantine_reason']}]" if each["quarantined"] else ""
        worked, failed = each["posterior"]
        print_lines([f"{each['skill_id']}  +{worked} -{failed}  {' '.join(each['summary'].split())}{note}"])
    if not skills:
        print("The library is empty. `horncell sleep` and `horncell library import` fill it.")


@library.command("export")
def export(
    target: Annotated[
        Path, Argument(help="A .jsonl file, or else a folder to hold a folder for each skill.")
    ],
    home: HomeOption = None,
    account: Account = "default",
    store: Store = None,
) -> None:
    """Write the skills as JSON Lines or as SKILL.md folders."""
    form = "jsonl" if target.suffix == ".jsonl" else "skill_md"
    reply = _call(home, account, store, "library.export", {"format": form})
    documents = {target / name / DOCUMENT: text for name, text in reply.get("skill_md", {}).items()}
    for path, text in ({target: reply[form]} if form == "jsonl" else documents).items():
        write_file(path, text.encode())
    print(f"Exported {_count(reply['count'], 'skill')} to {target}.")


@library.command("import")
def import_(
    source: Annotated[Path, Argument(help="JSON Lines, a SKILL.md, a skill's folder, or a folder of those.")],
    home: HomeOption = None,
    account: Account = "default",
    store: Store = None,
) -> None:
    """Read skills, all or none. A skill's scripts and other files are not read."""
    source = source.resolve()
    if source.is_file() and source.suffix.lower() != ".md":
        args: Json = {"jsonl": _text(source)}
    else:
        found = (
            [source] if source.is_file() else [*source.glob(DOCUMENT)] or sorted(source.glob(f"*/{DOCUMENT}"))
        )
        if not found:
            raise invalid(f"{source} is no file, and no folder with a {DOCUMENT} in it or one level down.")
        args = {"skill_md": {path.parent.name: _text(path) for path in found}}
    print(f"Imported {_count(_call(home, account, store, 'library.import', args)['count'], 'skill')}.")


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise invalid(f"{path} is not readable UTF-8 text: {error}.") from error


COMMANDS = [sleep, library]
