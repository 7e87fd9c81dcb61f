"""The example's data: a small, made-up CRM, the same on every machine."""

import csv
import random
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

STAGES = ("Prospecting", "Qualification", "Proposal", "Negotiation", "Closed Won", "Closed Lost")
REGIONS = ("AMER", "EMEA", "APAC")
INDUSTRIES = ("Energy", "Finance", "Health", "Logistics", "Retail", "Software")
KINDS = ("pilot", "renewal", "expansion", "migration")
ACCOUNTS = 300


def deals(count: int = 4812) -> Iterator[dict[str, str | int]]:
    chance = random.Random(1)
    for number in range(1, count + 1):
        account = chance.randrange(1, ACCOUNTS + 1)
        yield {
            "Id": f"D{number:05}",
            "Name": f"Account {account} {chance.choice(KINDS)}",
            "AccountId": f"A{account:03}",
            "Amount": chance.randrange(20, 4000) * 50,
            "StageName": chance.choice(STAGES),
            "Region": REGIONS[account % len(REGIONS)],
            "CloseDate": str(date(2026, 1, 1) + timedelta(chance.randrange(365))),
        }


def accounts() -> Iterator[dict[str, str | int]]:
    chance = random.Random(2)
    for number in range(1, ACCOUNTS + 1):
        yield {
            "AccountId": f"A{number:03}",
            "Account": f"Account {number}",
            "Industry": chance.choice(INDUSTRIES),
            "Employees": chance.randrange(5, 5000),
        }


def write(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for name, rows in (("deals", list(deals())), ("accounts", list(accounts()))):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    return folder
