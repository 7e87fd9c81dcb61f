"""The proof that a frame was run under a lease: making one, and checking one offline."""

import asyncio
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

import msgspec

from horncell.call import Json
from horncell.errors import HorncellError
from horncell.flows.plan import Plan
from horncell.leases import books, merkle
from horncell.leases.books import Lease
from horncell.leases.program import Definition, Program
from horncell.numerics.arguments import Series
from horncell.numerics.tools import KERNELS
from horncell.store.database import Transaction

SHOWN_CHARACTERS = 2_000


class Proof(msgspec.Struct, omit_defaults=True):
    lease_id: str
    frame: int
    hash: str
    path: list[str]  # From the frame's hash to the root in `receipt`.
    receipt: Json
    definition: str
    segment_path: list[str] = []  # From the receipt's digest to the root in `certificate`.
    certificate: Json | None = None  # Once the lease has ended.
    data: Any = None  # The frame, as `lease.frame` took it. Whoever has it may add it.
    data_b64: str | None = None
    dtype: Any = "float64"
    input_data: Json | None = None


def proof_of(tx: Transaction, lease: Lease, frame: int, certificate: Json | None) -> Proof:
    receipt, hashes = books.segment_of(tx, lease, frame)
    place, segment = frame - receipt["claims"]["first_frame"], receipt["claims"]["segment"]
    above = merkle.path(books.segment_digests(tx, lease), segment) if certificate else []
    within, across = ([each.hex() for each in path] for path in (merkle.path(hashes, place), above))
    return Proof(lease.id, frame, hashes[place].hex(), within, receipt, lease.definition, across, certificate)


def checked(document: Json, key: str) -> Iterator[str]:
    """A line for each thing that holds of a proof. Raises at the first that does not."""
    try:
        proof = msgspec.convert(document, Proof)
        yield from _included(proof, key)
    except (KeyError, TypeError, ValueError) as error:
        raise _refuted(f"The file is no proof of a frame: {error}.") from error
    if proof.data is None and proof.data_b64 is None and proof.input_data is None:
        yield "The frame was not run again: the file does not hold its `data`."
        return
    digest, results = asyncio.run(_run_again(proof))
    if digest.hex() != proof.hash:
        raise _refuted("The plan, run again on the file's data, gives another hash than the frame's.")
    yield f"Run again on the file's data, the plan gives that hash, and: {results[:SHOWN_CHARACTERS]}"


def _included(proof: Proof, key: str) -> Iterator[str]:
    claims = _claims(proof, proof.receipt, "lease_segment", key)
    if not _leads(
        claims["root"], claims["frames"], proof.frame - claims["first_frame"], proof.hash, proof.path
    ):
        raise _refuted(f"The hash is not that of frame {proof.frame} in the signed segment.")
    yield f"Frame {proof.frame} of {proof.lease_id} has the hash {proof.hash}: segment {claims['segment']}."
    if not proof.certificate:
        yield "The file has the segment's signed receipt, and no certificate of the lease's end."
        return
    whole = _claims(proof, proof.certificate, "lease", key)
    receipt = sha256(msgspec.json.encode(proof.receipt, order="sorted")).hexdigest()
    if not _leads(whole["root"], whole["segments"], claims["segment"], receipt, proof.segment_path):
        raise _refuted("The segment is not among those that the lease's certificate signs.")
    yield f"The segment is in the certificate {proof.certificate['id']}, of {whole['frames']:,} frames."


def _claims(proof: Proof, signed: Json, kind: str, key: str) -> Json:
    from horncell.evidence.signing import check_signature

    check_signature(signed, key)
    claims: Json = signed["claims"]
    if signed["kind"] != kind or claims["lease"] != proof.lease_id:
        raise _refuted(f"{signed['id']} is not about {proof.lease_id}.")
    if claims["definition_digest"] != sha256(proof.definition.encode()).hexdigest():
        raise _refuted("The `definition` is not the plan that was leased.")
    return claims


def _leads(root: str, count: int, place: int, item: str, path: list[str]) -> bool:
    return merkle.includes(
        bytes.fromhex(root), count, place, bytes.fromhex(item), [*map(bytes.fromhex, path)]
    )


async def _run_again(proof: Proof) -> tuple[bytes, str]:
    definition = msgspec.json.decode(proof.definition, type=Definition)
    plan = Plan(definition.plan)
    for node in plan.nodes:
        if node.tool not in KERNELS:
            raise _refuted(f"{node.tool} is no numeric tool of this horncell.")
    program = await Program.of(definition, plan)
    frame = Series(data=proof.data, data_b64=proof.data_b64, dtype=proof.dtype)
    results = await program.run(inputs := await program.read(frame, proof.input_data or {}))
    figures = msgspec.json.encode({step: result.figures for step, result in results.items()})
    return program.hash(proof.frame, inputs, results), figures.decode()


def _refuted(why: str) -> HorncellError:
    return HorncellError("invalid_certificate", f"Not verified. {why}")
