import { fill, h } from "./dom.js";
import { text } from "./format.js";
import { call, certificateText } from "./gateway.js";
import { live } from "./live.js";
import { block, card, code, facts, folded, problem, row, when } from "./widgets.js";

export function certificate(id) {
  const draw = ({ certificate: signed }) => {
    const whole = h("div");
    const chain = folded(id, "The signed text, and its parents", whole);
    const show = async () => fill(whole, await certificateText(id).then(block, problem));
    chain.addEventListener("toggle", show, { once: true });
    return [
      facts({
        Kind: signed.kind,
        Issued: when(signed.issued_at),
        "Ed25519 key": code(`${signed.public_key.slice(0, 12)}…`),
        "To check it": code(`horncell verify ${signed.id}`),
      }),
      signed.claims.checks &&
        row(signed.claims.checks.map((check) => h("span.badge.good", `✓ ${text(check)}`))),
      chain,
    ];
  };
  return card(
    "Certificate",
    live(() => call("ctc.get", { id }), draw, "requests"),
  );
}
