"""Watching a schedule from outside."""

from harness import eventually


def mail(to, seconds=0):
    return {"tool": "shop.send_email", "args": {"to": to, "seconds": seconds}}


def shown(user, schedule):
    return user.call("scheduler.get", schedule_id=schedule, limit=1000, head=False)


def history(user, schedule):
    return shown(user, schedule)["history"]


def until(user, schedule, status):
    return eventually(lambda: (now := shown(user, schedule))["status"] == status and now)


def ended(user, schedule, count):
    """Its history, once so many firings have ended."""
    eventually(lambda: sum("ended_at" in each for each in history(user, schedule)) >= count)
    firings = history(user, schedule)
    assert len(firings) == count
    return firings
