// Making elements. A string among the children is always a text node, so data never becomes markup.

const SVG = "http://www.w3.org/2000/svg";

function build(create, spec, children) {
  const [tag, ...classes] = spec.split(".");
  const element = create(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** `h("a.quiet", {href}, "text")`. Children may be nested arrays; null, undefined and false are skipped. */
export const h = (spec, ...children) => build((tag) => document.createElement(tag), spec, children);
export const svg = (spec, ...children) => build((tag) => document.createElementNS(SVG, tag), spec, children);

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** `fill`, keeping what the person has done in the elements that have an id, a link or a `data-key`. */
export function refill(element, ...children) {
  const keyOf = (each) => each.dataset.key ?? each.getAttribute("href") ?? each.id;
  const keyed = () => [...element.querySelectorAll("[data-key], [href], [id]")];
  const stateOf = (each) => ({
    typed: each.matches("input, select") ? each.value : null,
    open: each.open,
    scroll: [each.scrollLeft, each.scrollTop],
  });
  const before = new Map(keyed().map((each) => [keyOf(each), stateOf(each)]));
  const focused = element.contains(document.activeElement) && keyOf(document.activeElement);
  fill(element, children);
  for (const each of keyed().filter((each) => before.has(keyOf(each)))) {
    const { typed, open, scroll } = before.get(keyOf(each));
    if (typed !== null) each.value = typed;
    if (open !== undefined) each.open = open;
    each.scrollTo(...scroll);
  }
  if (focused)
    keyed()
      .find((each) => keyOf(each) === focused)
      ?.focus({ preventScroll: true });
}
