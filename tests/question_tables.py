"""A small made-up business, with column names in several styles, for questions to be asked of."""

import csv
import random
from datetime import date, timedelta

CITIES = {"Oslo": "Norway", "Bergen": "Norway", "Lyon": "France", "Rome": "Italy", "Turin": "Italy"}


def tables():
    chance = random.Random(7)

    def day(year, span):
        return str(date(year, 1, 1) + timedelta(chance.randrange(span)))

    customers = [
        {
            "customer_id": number,
            "customer_name": f"{chance.choice(['Alder', 'Birch', 'Cedar'])} {number} Ltd",
            "city": (city := chance.choice(list(CITIES))),
            "country": CITIES[city],
            "credit_limit": chance.randrange(1, 40) * 500,
            "email": f"c{number}@example.com" if number % 4 else "",
            "is_active": chance.choice("YN"),
        }
        for number in range(1, 41)
    ]
    employees = [
        {
            "EmployeeID": number,
            "Name": f"Clerk {chr(64 + number)}{number}",
            "Age": chance.randrange(22, 60),
            "Department": chance.choice(["Billing", "Field", "Support"]),
            "Salary": chance.randrange(30, 90) * 1000,
            "HireDate": day(2015, 3000),
        }
        for number in range(1, 16)
    ]
    products = [
        {"id": number, "name": name, "category": kind, "price": price}
        for number, (name, kind, price) in enumerate(
            [
                ("Anvil", "Tools", 90),
                ("Rope", "Gear", 12),
                ("Tent", "Gear", 90),
                ("Saw", "Tools", 25),
                ("$kit", "Gear", 5),
            ],
            1,
        )
    ]
    invoices = [
        {
            "Invoice No": 1000 + number,
            "Customer ID": chance.randrange(1, 35),
            "Employee ID": chance.randrange(1, 13),
            "Product ID": chance.randrange(1, 5),
            "Invoice Date": day(2025, 730),
            "Status": chance.choice(["Paid", "Paid", "Overdue", "Partially Paid"]),
            "Qty": chance.randrange(1, 9),
            "Amount": chance.randrange(1, 3000) * 5,
        }
        for number in range(150)
    ]
    return {"customers": customers, "employees": employees, "products": products, "invoices": invoices}


def write(folder):
    for name, rows in tables().items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    return folder
