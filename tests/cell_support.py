"""A client for one namespace, and a look at the host process."""

import itertools
from contextlib import suppress

import psutil

_numbers = itertools.count()


class Cell:
    def __init__(self, client, namespace=None):
        self.client, self.namespace = client, namespace or f"cell{next(_numbers)}"

    def call(self, name, /, **args):
        return self.client.call(f"logic.{name}", namespace=self.namespace, **args)

    def fail(self, name, /, **args):
        return self.client.fail(f"logic.{name}", namespace=self.namespace, **args)

    def add(self, prolog, **args):
        return self.call("constrain", prolog=prolog, **args)

    def ask(self, goal, **args):
        return self.call("query", prolog=goal, **args)["results"]

    def xs(self, goal, **args):
        """The values of X."""
        return [result["X"] for result in self.ask(goal, **args)]

    def refused(self, goal, **args):
        return self.fail("query", prolog=goal, **args)


def host_of(server):
    """The cell host that this server started, if one runs."""
    for child in psutil.Process(server.process.pid).children():
        with suppress(psutil.NoSuchProcess):
            if child.name() == "swipl" and child.status() != psutil.STATUS_ZOMBIE:
                return child
    return None
