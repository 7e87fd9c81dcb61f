// The console's side of the gateway: the token, calls and events.

const TOPICS = ["events", "turns.*", "workspaces.*", "cells", "scheduler", "phases"];
const RECONNECT_MS = 3000;
// Only the operator reads content for free. For others a reply is kept until an event like this outdates it.
const OUTDATED_BY = {
  "agents.trail": /turn\.(answered|failed)|agents\.orchestrate/,
  "library.list": /^phases|library\./,
  "logic.reflect": /^cells/,
  "scheduler.get": /scheduler/,
  "skills.get": /skills\.delete|flow\.into/,
  "workspace.overview": /^workspaces/,
  "workspace.task": /^workspaces/,
};
/** Those replies, by tool and then by arguments. */
export const kept = new Map();

/** Whose token it is, which `account` and `sources` the pages show, and whether a quota has `counted` looks. */
export const view = { session: null, account: "", sources: "", counted: false };
/** Says `event` for each of the account's, `link` when the socket opens or closes, and `refused`. */
export const gateway = new EventTarget();

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => (value ? sessionStorage.setItem("token", value) : sessionStorage.removeItem("token")),
};

export class CallError extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

const tell = (name, detail) => gateway.dispatchEvent(new CustomEvent(name, { detail }));

// A number that a double cannot hold, such as a long id, keeps its digits.
const exact = (_, value, { source } = {}) =>
  typeof value === "number" && /^-?\d{16,}$/.test(source) && !Number.isSafeInteger(value)
    ? JSON.rawJSON(source)
    : value;

async function request(path, options) {
  const headers = token.get() ? { Authorization: `Bearer ${encodeURI(token.get())}` } : {};
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new CallError({ code: "unreachable", message: "The gateway does not answer. Is it running?" });
  });
  const body = await response.text();
  if (response.ok) return body;
  if (response.status === 401) tell("refused");
  const ours = response.headers.get("content-type") === "application/json";
  throw new CallError(ours ? JSON.parse(body).error : { code: "http", message: `HTTP ${response.status}` });
}

async function send(sources, account, tool, args) {
  const server = sources && `servers/${encodeURIComponent(sources)}/`;
  const query = account && `?account=${encodeURIComponent(account)}`;
  const body = JSON.stringify({ tool, args: { ...args, head: false } });
  return JSON.parse(await request(`${server}console/call${query}`, { method: "POST", body }), exact);
}

/** Call a tool as the account that is shown. */
export function call(tool, args) {
  const ask = () => send(view.sources, view.account, tool, args);
  if (view.session.operator || !OUTDATED_BY[tool]) return ask();
  const replies = kept.get(tool) ?? kept.set(tool, new Map()).get(tool);
  const key = JSON.stringify(args);
  if (!replies.has(key)) {
    replies.set(key, ask());
    replies.get(key).catch(() => replies.delete(key));
  }
  return replies.get(key);
}
/** Call a tool as the token itself. */
export const operate = (tool, args) => send(view.sources, "", tool, args);
export const session = () => send("", "", "console.session");
export const certificateText = (id) => request(`api/ctcs/${encodeURIComponent(id)}/txt`);
export const showsOwn = () => view.account === view.session.account;

/** The console's own calls are no news. A look is announced only if a quota has counted it. */
function hear(event) {
  const { source, tool_name } = event.data;
  if (source && navigator.userAgent.startsWith(source)) {
    view.counted ||= tool_name === "console.session";
    return;
  }
  const news = `${event.topic} ${event.event} ${tool_name}`;
  for (const tool of kept.keys()) if (OUTDATED_BY[tool].test(news)) kept.delete(tool);
  tell("event", event);
}

/** Hear the token's own account until `signal` aborts. A hidden tab does not listen. */
export function listen(signal) {
  let socket;
  const open = () => {
    if (signal.aborted || document.hidden || socket?.readyState <= WebSocket.OPEN) return;
    const bearer = token.get() ? [`horncell.bearer.${encodeURIComponent(token.get())}`] : [];
    socket = new WebSocket(new URL("ws", location.href).href.replace("http", "ws"), [
      "datagrout-jsonrpc.v1",
      ...bearer,
    ]);
    socket.onopen = ({ target }) =>
      target.send(
        JSON.stringify(
          TOPICS.map((topic, id) => ({ jsonrpc: "2.0", id, method: "subscribe", params: { topic } })),
        ),
      );
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.method === "notification") hear(message.params);
      if (!Array.isArray(message)) return;
      kept.clear(); // Events may have been missed until now.
      tell("link", true);
    };
    socket.onclose = () => {
      tell("link", false);
      setTimeout(open, RECONNECT_MS);
    };
  };
  document.addEventListener("visibilitychange", () => (document.hidden ? socket?.close() : open()), {
    signal,
  });
  signal.addEventListener("abort", () => socket?.close());
  open();
}
