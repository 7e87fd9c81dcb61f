"""`verify`."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Argument, Option

from horncell.cli.options import HomeOption, Store
from horncell.cli.reach import Json, reaching
from horncell.cli.rerun import export_of, rerun
from horncell.cli.terminal import printable, write_file
from horncell.errors import HorncellError, invalid
from horncell.evidence.reading import Ancestry, headline
from horncell.home import Home


def verify(
    certificate: Annotated[
        str, Argument(metavar="FILE_OR_ID", help="A certificate's file or id, or a proof.")
    ],
    key: Annotated[str | None, Option(help="The signer's public key in hex, if not this home's.")] = None,
    save: Annotated[Path | None, Option(help="Export it, with a chain's inputs, to this file.")] = None,
    home: HomeOption = None,
    store: Store = None,
) -> None:
    """Check a certificate: a file offline, or an id with its parents. A chain of refs is run again."""
    from horncell.evidence.signing import check_signature

    trusted = _trusted_key(key, home)
    if re.fullmatch(r"ctc_\w+", certificate) and not Path(certificate).exists():
        checked = _stored_chain(certificate, trusted, Home(home), store)
        is_chain = checked[0]["kind"] == "chain"
        text = export_of(certificate, Home(home), store) if is_chain else msgspec.json.encode(checked[0])
        inputs = msgspec.json.decode(text).get("inputs")
    else:
        text, signed, inputs = _read(Path(certificate))
        if "lease_id" in signed:
            _check_frame(signed, trusted)
            return
        checked = [signed]
        check_signature(checked[0], trusted)
    first, *chain = checked
    about = f"{headline(first)} for {first['account']} at {first['issued_at']}, signed by {trusted}."
    if inputs is not None and first["kind"] == "chain":
        print(f"Running again {about}")
        rerun(first["claims"], inputs)
    print(f"Valid: {about}")
    if inputs is None and first["kind"] == "chain":
        print("  Only the signature is checked: the file holds no inputs to run the chain from.")
    for parent in chain:
        print(f"  Valid: {headline(parent)} at {parent['issued_at']}.")
    if first["parents"] and not chain:
        print(f"  Not checked, since the file does not hold them: its parents {', '.join(first['parents'])}.")
    if first["claims"].get("validated") is False:
        print("  It says `validated: false`: the proof used a rule that has no certificate.")
    if save:
        write_file(save, text)


def _check_frame(proof: Json, key: str) -> None:
    from horncell import suites
    from horncell.leases.proofs import checked

    suites.load()  # The frame is run again.
    lines = "".join(f"\n  {printable(line)}" for line in checked(proof, key))
    print(f"Valid: the proof of a leased frame, signed by {key}.{lines}")


def _trusted_key(key: str | None, home: Path | None) -> str:
    from horncell.evidence.signing import public_key_of

    if key is not None:
        if not re.fullmatch(r"[0-9a-fA-F]{64}", key.strip()):
            raise invalid("--key takes 64 hexadecimal digits, as the tool ctc.public_key gives them.")
        return key.strip().lower()
    place = Home(home)
    if not (own := public_key_of(place)):
        raise invalid(
            f"{place.path} has no signing key. Name the right --home, or the public key with --key."
        )
    return own


def _stored_chain(name: str, key: str, home: Home, store: str | None) -> list[Json]:
    from horncell.evidence.signing import check_signature

    with reaching(home, store=store) as send:

        def checked(name: str) -> Json:
            try:
                found: Json = send("ctc.get", {"id": name}).checked()["certificate"]
                check_signature(found, key)
            except HorncellError as error:
                raise HorncellError(error.code, f"{name} is not verified. {error.message}") from error
            if found["id"] != name:
                raise HorncellError(
                    "invalid_certificate", f"The store holds {found['id']} in place of {name}."
                )
            return found

        chain = [checked(name)]
        ancestry = Ancestry(chain[0])
        for parent in ancestry:
            chain.append(checked(parent))
            ancestry.found(chain[-1])
    return chain


def _read(path: Path) -> tuple[bytes, Json, Any]:
    """The file, its certificate, and the inputs beside that of a chain."""
    try:
        data = path.read_bytes()
        certificate = msgspec.json.decode(data, type=Json)
        json.loads(data, object_pairs_hook=_refuse_repeats)
    except OSError as error:
        raise invalid(
            f"Cannot read {path}: {error.strerror}. Give a file, or an id such as ctc_..."
        ) from error
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise HorncellError("invalid_certificate", f"{path} is not a certificate: {error}.") from error
    inputs = None
    if certificate.keys() == {"certificate", "inputs"} and isinstance(certificate["certificate"], dict):
        certificate, inputs = certificate["certificate"], certificate["inputs"] or {}
    if certificate.keys().isdisjoint(("signature", "lease_id")):
        message = f"{path} has no signature. Export one with `horncell verify ID --save FILE`."
        raise HorncellError("invalid_certificate", message)
    return data, certificate, inputs


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    """Readers differ on which of two fields with one name counts, and only one would be signed."""
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a field is repeated")


COMMANDS = [verify]
