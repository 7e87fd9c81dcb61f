"""One socket's subscriptions to its account's events."""

from dataclasses import dataclass

from horncell.call import Json
from horncell.errors import exceeded, invalid
from horncell.front.mcp.wire import Push, notification, text_in
from horncell.ids import new_id

MOST_SUBSCRIPTIONS = 1000
LONGEST_TOPIC = 512


@dataclass(slots=True)
class Subscription:
    topic: str
    push: Push
    acknowledged: bool = False  # Nothing is pushed before the client can know the subscription's id.

    def covers(self, topic: str) -> bool:
        """`tasks.*` covers `tasks` and every topic under it."""
        if self.topic.endswith("*"):
            return f"{topic}.".startswith(self.topic[:-1])
        return topic == self.topic


class Topics:
    def __init__(self) -> None:
        self.subscriptions: dict[str, Subscription] = {}

    def subscribe(self, params: Json, push: Push) -> tuple[Json, Subscription]:
        topic = text_in(params, "topic")
        if not 0 < len(topic) <= LONGEST_TOPIC or "*" in topic[:-1]:
            raise invalid(f"A topic has 1 to {LONGEST_TOPIC} characters, and `*` only at its end.")
        if len(self.subscriptions) >= MOST_SUBSCRIPTIONS:
            message = f"A socket holds at most {MOST_SUBSCRIPTIONS} subscriptions. End some, or use `*`."
            raise exceeded("socket_subscriptions", message)
        name = new_id("sub")
        self.subscriptions[name] = Subscription(topic, push)
        return {"subscription": name, "topic": topic}, self.subscriptions[name]

    def unsubscribe(self, params: Json) -> Json:
        return {"unsubscribed": self.subscriptions.pop(text_in(params, "subscription"), None) is not None}

    def hear(self, topic: str, event: str, data: Json) -> None:
        for name, subscription in self.subscriptions.items():
            if subscription.acknowledged and subscription.covers(topic):
                told = {"subscription": name, "topic": topic, "event": event, "data": data}
                subscription.push(notification("notification", told))
