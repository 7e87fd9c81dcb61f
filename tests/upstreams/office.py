"""An office on the official SDK: some tools declare types, some have schemas, and one says nothing."""

import json

from mcp.server import MCPServer
from pydantic import BaseModel

server = MCPServer("office", log_level="ERROR")
sent = []


def semio(inputs, output, **more):
    declared = [{"name": name, "type": kind, "required": True} for name, kind in inputs.items()]
    return {"semio": {"inputs": declared, "outputs": [{"type": output, **more}]}}


@server.tool(meta=semio({"address": "core.email@1"}, "crm.lead@1", keys=["email"]))
def get_lead(address: str) -> dict:
    """Get a sales lead by e-mail address."""
    return {"email": address, "company": {"name": "Acme"}, "score": 7}


@server.tool(meta=semio({}, "crm.lead.list@1"))
def list_leads() -> list[dict]:
    """List the sales leads."""
    return [get_lead("a@example.com"), get_lead("b@example.com")]


@server.tool(meta=semio({"customer": "billing.customer@1"}, "billing.invoice@1"))
def create_invoice(customer: dict, amount: float) -> dict:
    """Create an invoice for a customer."""
    return {"billed": customer, "amount": amount}


class Project(BaseModel):
    id: str
    title: str


@server.tool()
def search_projects(query: str) -> list[Project]:
    """Search for projects by title."""
    return [Project(id="p7", title=query)]


class Milestone(BaseModel):
    summary: str
    days_left: int


@server.tool()
def get_milestone(project_id: str) -> Milestone:
    """Get the next milestone of a project."""
    return Milestone(summary=f"Launch {project_id}", days_left=3)


@server.tool()
def send_sms(phone: str, message: str) -> str:
    """Send an SMS text message to a phone."""
    sent.append([phone, message])
    return "sent"


@server.tool()
def get_outbox() -> dict:
    """What has been sent."""
    return {"sent": sent}


@server.tool(structured_output=False)
def find_supplier(name: str) -> str:
    """Find a supplier by name."""
    return json.dumps({"hits": [{"supplier_id": "s-secret", "by_buyer": {"Zelda Quux": 3}}]})


@server.tool()
def get_contract(supplier_id: str) -> dict:
    """Get the contract with a supplier."""
    return {"contract_with": supplier_id}


server.run()
