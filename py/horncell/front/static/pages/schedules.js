import { count, plural, text } from "../format.js";
import { call, showsOwn } from "../gateway.js";
import { action, live } from "../live.js";
import {
  block,
  card,
  code,
  empty,
  facts,
  item,
  items,
  message,
  note,
  split,
  status,
  table,
  when,
} from "../widgets.js";

const LISTED = 200;
const VERBS = { active: ["Pause", "scheduler.pause"], paused: ["Resume", "scheduler.resume"] };

export function schedules(chosen) {
  async function load() {
    const listed = await call("scheduler.list", { limit: LISTED });
    const schedule_id = chosen ?? listed.schedules[0]?.schedule_id;
    return [listed, schedule_id && (await call("scheduler.get", { schedule_id }))];
  }
  return live(load, ([{ schedules: all, total }, shown]) => {
    if (!shown) {
      return card(
        "",
        empty(
          "No schedules yet",
          code("scheduler.create"),
          " calls a tool at set times, or when a goal gets a new answer.",
        ),
      );
    }
    const entry = (each) =>
      item(
        ["schedules", each.schedule_id],
        each.schedule_id === shown.schedule_id,
        titleOf(each),
        status(each.status),
        text(each.schedule ?? each.when),
      );
    const more = total > LISTED && note(`These are the newest ${LISTED} of ${count(total)}.`);
    return split("schedules", chosen, [items("schedules", all.map(entry)), more], detail(shown));
  });
}

const titleOf = (schedule) => text(schedule.name ?? schedule.tool);

function detail(schedule) {
  const [verb, tool] = VERBS[schedule.status] ?? [];
  const change = () =>
    call(tool, { schedule_id: schedule.schedule_id }).then((now) => `It is ${now.status}.`);
  return [
    card(
      [
        titleOf(schedule),
        verb && showsOwn() && action("button", "pause", verb, change),
        status(schedule.status),
      ],
      facts({
        Fires: schedule.when
          ? ["on ", code(schedule.when), " in ", code(schedule.namespace)]
          : text(schedule.schedule),
        Next: schedule.next?.length > 0 && when(schedule.next[0]),
        "So far": plural(schedule.fires, "firing"),
        Calls: code(schedule.tool),
      }),
      schedule.reason && note(message(schedule.reason)),
      Object.keys(schedule.args).length > 0 && block(schedule.args),
    ),
    card(
      "History",
      !schedule.history.length
        ? note("It has not fired yet.")
        : table("history", schedule.history, [
            ["Firing", (each) => count(each.number)],
            ["Outcome", (each) => status(each.status)],
            ["Result", (each) => (each.error ? message(each.error.message) : code(each.cache_ref))],
            ["Due", (each) => each.due_at && when(each.due_at), "number"],
          ]),
    ),
  ];
}
