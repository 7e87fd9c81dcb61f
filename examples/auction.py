"""A resident agent and an external one compete for the tasks of a workspace. It needs no model.

horncell serve --example --tls-port 8643
python examples/auction.py http://127.0.0.1:8642 "$(horncell token)"
"""

import asyncio
import sys
import tempfile
import uuid
from pathlib import Path

import aiohttp
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from horncell.sdk import LiveClient
from horncell.sdk.workspaces import Agent, Job

ANALYST = {
    "mission": "List deals, and answer questions about them.",
    "budget": 200,
}
WRITER = {
    "mission": "Write a friendly note that greets a customer account.",
    "budget": 100,
    "price": 5,
    "envelope": {"ceiling": "read"},
}
GOALS = ("List the deals", "Write a friendly note to greet our largest customer")


async def write_note(job: Job) -> dict:
    """The external agent's work. Its calls are judged by its envelope, and paid from the task's budget."""
    accounts = await job.call("tables.accounts", head=True)
    [first] = (await job.call("data.sort", cache_ref=accounts.ref, by="Employees", desc=True, limit=1)).data
    return {"answer": f"Dear {first['Account']}, greetings to all {first['Employees']:,} of you."}


async def certified(url: str, token: str, folder: Path) -> LiveClient:
    """Trade a token for a certificate, and give a client of the TLS port that shows it."""
    key = ec.generate_private_key(ec.SECP256R1())
    public = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    async with aiohttp.ClientSession(
        headers={"Authorization": f"Bearer {token}"}, raise_for_status=True
    ) as http:
        asked = {"public_key_pem": public, "name": "writer"}
        issued = await (await http.post(f"{url}/api/v1/substrate/identity/register", json=asked)).json()
    (folder / "key.pem").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    (folder / "cert.pem").write_text(issued["cert_pem"])
    (folder / "ca.pem").write_text(issued["ca_cert_pem"])
    return LiveClient(
        issued["tls_url"], certificate=(folder / "cert.pem", folder / "key.pem"), ca=folder / "ca.pem"
    )


async def main(url: str, token: str, folder: Path) -> None:
    workspace = f"desk-{uuid.uuid4().hex[:6]}"
    async with LiveClient(url, token=token) as client:
        await client.call("workspace.create", name=workspace)
        await client.call(
            "workspace.join", workspace=workspace, agent="analyst", resident=True, persona=ANALYST
        )
        joined = await client.call("workspace.join", workspace=workspace, agent="writer", persona=WRITER)
        async with await certified(url, joined["token"], folder) as outside, asyncio.TaskGroup() as group:
            writer = Agent(outside, workspace, "writer", write_note)  # Its credential is good for no more.
            group.create_task(writer.run())
            await writer.ready.wait()
            for goal in GOALS:
                task = await client.call("workspace.submit", workspace=workspace, goal=goal, budget=50)
                task = await client.call(
                    "workspace.task", workspace=workspace, task_id=task["task_id"], wait=30, explain=True
                )
                print(f"\n{goal}")
                for bid in task["auction"]["bids"]:
                    print("   ", *(f"{name} {value}" for name, value in bid.items()), sep="  ")
                said = task["error"]["message"] if "error" in task else task["result"]["answer"]
                print(f"  {task['winner']} {task['status']} it for {task['spent']} credits:", end=" ")
                print(said.splitlines()[0])
            await client.call("workspace.leave", workspace=workspace, agent="writer")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as keys:
        asyncio.run(main(sys.argv[1].rstrip("/"), sys.argv[2], Path(keys)))
