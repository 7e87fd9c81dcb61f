"""When a schedule is due."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice, takewhile

import msgspec

from horncell.bridge import prolog
from horncell.call import Json
from horncell.errors import did_you_mean, exceeded, invalid

SHORTEST_INTERVAL = 1
FURTHEST = 100 * 365 * 86_400  # Seconds ahead.
MOST_OVERDUE = 100  # Of the occurrences that were missed, the newest so many are looked at.
UNITS = {"day": 86_400, "hour": 3600, "minute": 60}
NICKNAMES = {"@hourly": "0 * * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
NICKNAMES |= dict.fromkeys(("@daily", "@midnight"), "0 0 * * *")
NICKNAMES |= dict.fromkeys(("@yearly", "@annually"), "0 0 1 1 *")
FORMS = (
    'Write it like "every 15 minutes", "every weekday at 9am", "on the 1st of every month at 06:00", '
    '"in 2 hours", "tomorrow at 5pm", "2031-03-01T09:00" or the cron line "0 9 * * 1-5". '
    "A time zone goes in `timezone`, and a condition in `when`."
)
_CRON = re.compile(r"[\d*][\d*,/-]*(\s+[\d*][\d*,/-]*){2}(\s+\S+){2,3}|[\d*]\S*\s+[\d*]\S*\s+L\S*(\s+\S+){2}")
_DATED = re.compile(r"(?:(?:at|on) )?(\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d\S*)", re.IGNORECASE)


class Timing(msgspec.Struct, frozen=True, omit_defaults=True):
    """A `cron` line, or else the time `first` and perhaps one `every` so many seconds after it."""

    zone: str
    cron: str = ""
    first: float = 0
    every: float = 0

    def after(self, moment: float) -> Iterator[float]:
        """The times later than `moment`, in order."""
        if self.cron:
            for due in self._walk(moment):
                if due > moment:  # In an hour that the clocks repeat, cronsim can give its first pass.
                    yield (moment := due)
        elif self.every:
            step = max(0, math.floor((moment - self.first) / self.every))
            while True:
                if (due := self.first + step * self.every) > moment:
                    yield due
                step += 1
        elif self.first > moment:
            yield self.first

    def overdue(self, due: float, now: float) -> list[float]:
        """The newest times from `due` until `now`, in order."""
        later = list(islice(takewhile(now.__ge__, self.after(due)), MOST_OVERDUE))
        if len(later) < MOST_OVERDUE:
            return [due, *later]
        if self.cron:
            newest = (each for each in self._walk(now + 1, reverse=True) if each <= now)
            return sorted(set(islice(newest, MOST_OVERDUE)))
        return list(takewhile(now.__ge__, self.after(now - MOST_OVERDUE * self.every)))

    def shown(self, moment: float) -> str:
        return datetime.fromtimestamp(moment, zone_of(self.zone)).isoformat(timespec="seconds")

    def reading(self) -> str:
        """What it was taken to mean."""
        from cronsim import CronSim

        if self.cron:
            return f"{CronSim(self.cron, datetime.now(UTC)).explain()} ({self.zone})"
        if not self.every:
            return f"Once, at {self.shown(self.first)}"
        unit = next((unit for unit, seconds in UNITS.items() if not self.every % seconds), "second")
        count = self.every / UNITS.get(unit, 1)
        return f"Every {unit}" if count == 1 else f"Every {count:.10g} {unit}s"

    def _walk(self, moment: float, *, reverse: bool = False) -> Iterator[float]:
        from cronsim import CronSim

        start = datetime.fromtimestamp(moment, zone_of(self.zone))
        return map(datetime.timestamp, CronSim(self.cron, start, reverse))


def zone_of(name: str) -> tzinfo:
    import zoneinfo

    try:
        return UTC if name == "UTC" else zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError) as error:
        hint = did_you_mean(name, zoneinfo.available_timezones()) or " Name one like Europe/Paris."
        raise invalid(f"There is no time zone {name[:80]!r}.{hint}") from error


def timing_of(text: str, zone: str, now: float) -> Timing:
    """Read a cron line, a date and time, or plain English. It has at least one time after `now`."""
    from cronsim import CronSimError

    text, where = NICKNAMES.get(text.strip(), text.strip()), zone_of(zone)
    if dated := _DATED.fullmatch(text):
        timing = Timing(zone, first=_moment(f"{dated[1]}T{dated[2].upper()}", where))
    elif _CRON.fullmatch(text):
        timing = Timing(zone, cron=" ".join(text.split()))
    else:
        prolog.load("pl/schedules/phrases.pl")
        timing = _phrased(text, prolog.ask("phrases", "timing", text), zone, now)
    try:
        if next(timing.after(now), None) is None:
            raise invalid(f"{text!r} has no time in the future, in {zone}.")
    except CronSimError as error:
        fields = "minute, hour, day of the month, month and day of the week"
        raise invalid(f"The cron line {timing.cron!r}: {error}. Its fields are {fields}.") from error
    return timing


def _phrased(text: str, read: Json, zone: str, now: float) -> Timing:
    if "refused" in read:
        raise invalid(f"{text!r}: {read['refused']} {FORMS}")
    if "cron" in read:
        return Timing(zone, cron=read["cron"])
    if "once" in read:
        where, start = zone_of(zone), now
        if "days" in read:
            day = datetime.fromtimestamp(now, where).date() + timedelta(read["days"])
            start = datetime.combine(day, datetime.min.time(), where).timestamp() - 1
        return Timing(zone, first=next(Timing(zone, cron=read["once"]).after(start)))
    seconds = read["every" if "every" in read else "after"]
    if not SHORTEST_INTERVAL <= seconds <= FURTHEST:
        raise exceeded("schedule_interval", "An interval is from one second to a hundred years.")
    return Timing(zone, first=now + seconds, every=read.get("every", 0))


def _moment(written: str, where: tzinfo) -> float:
    try:
        moment = datetime.fromisoformat(written)
        if moment.tzinfo:
            return moment.astimezone(where).timestamp()
        first, second = (moment.replace(tzinfo=where, fold=fold).timestamp() for fold in (0, 1))
    except (ValueError, OverflowError) as error:
        raise invalid(f"{written!r} is not a date and time: {error}.") from error
    if first != second:
        how = "twice" if first < second else "never"
        raise invalid(f"The clocks of {where} show {written} {how}. Add its offset, as in {written}+01:00.")
    return first
