/** @typedef {[size: number, symbol: string][]} Scale */

/** @type {Scale} */
const timeScale = [
  [1, "ns"],
  [1e3, "µs"],
  [1e6, "ms"],
  [1e9, "s"],
];

/** @type {Scale} */
const byteScale = ["B", "kB", "MB", "GB", "TB", "PB"].map((symbol, power) => [1024 ** power, symbol]);

const scales = new Map([
  ["nanoseconds", timeScale],
  ["bytes", byteScale],
]);

const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 });

/** @param {number} count */
export const formatCount = (count) => grouped.format(count);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(scale: Scale, amount: number) => Scale[number]} */
const fittingUnit = (scale, amount) => scale.findLast(([size]) => amount >= size * 0.9995) ?? scale[0];

/**
 * Three significant digits, in the unit that suits.
 * @param {number} value
 * @param {string} unit
 * @returns {string}
 */
export function formatValue(value, unit) {
  if (value < 0) {
    return `−${formatValue(-value, unit)}`;
  }
  const scale = scales.get(unit);
  if (!scale || value === 0) {
    return unit === "count" ? formatCount(value) : precise.format(value);
  }
  const [size, symbol] = fittingUnit(scale, value);
  const amount = value / size;
  const number =
    size === 1 || amount >= 99.95 ? formatCount(amount) : amount.toFixed(amount >= 9.995 ? 1 : 2);
  return `${number} ${symbol}`;
}

/**
 * Without the digits after the first of its standard error. The margin is two of those.
 * @type {(value: number, error: number, leastPlace: number) => [value: string, margin: string]}
 */
function roundToError(value, error, leastPlace) {
  const firstPlace = (/** @type {number} */ number) => 10 ** Math.floor(Math.log10(number));
  const size = Math.abs(value) || error;
  const place = Math.max(
    Math.min(firstPlace(error), firstPlace(size / 3)),
    firstPlace(size) / 100,
    leastPlace,
  );
  /** @param {number} number */
  const toPlace = (number) =>
    place >= 1
      ? formatCount(Math.round(number / place) * place)
      : number.toFixed(Math.round(-Math.log10(place)));
  return [(value < 0 ? "−" : "") + toPlace(Math.abs(value)), toPlace(Math.max(2 * error, place))];
}

/**
 * A sampled figure, and its margin, which is empty if it is exact.
 * @type {(value: number, error: number, unit: string) => [value: string, margin: string]}
 */
export function formatEstimate(value, error, unit) {
  if (error === 0) {
    return [formatValue(value, unit), ""];
  }
  const [size, symbol] = fittingUnit(scales.get(unit) ?? [[1, ""]], Math.abs(value) + error);
  const [number, margin] = roundToError(value / size, error / size, size === 1 ? 1 : 0);
  return [`${number} ${symbol}`.trim(), `±${margin}`];
}

/** @param {number} nanoseconds */
export const formatDuration = (nanoseconds) => formatValue(nanoseconds, "nanoseconds");

/** @param {number} bytes */
export const formatBytes = (bytes) => formatValue(bytes, "bytes");

/** @type {(value: number, unit: string) => string} */
export const formatChange = (value, unit) => (value > 0 ? "+" : "") + formatValue(value, unit);

/** @type {(part: number, whole: number, error?: number) => string} */
export function formatShare(part, whole, error = 0) {
  const percent = whole === 0 ? 0 : Math.abs((100 * part) / whole);
  if (percent > 0 && percent < 0.05) {
    return "<0.1%";
  }
  if (error > 0 && percent > 0) {
    return `${percent.toFixed(error / whole < 0.01 && percent < 99.95 ? 1 : 0)}%`;
  }
  return `${percent.toFixed(percent === 0 || percent >= 99.95 ? 0 : 1)}%`;
}

/** @type {(now: number, before: number) => string} */
export function formatGrowth(now, before) {
  if (now === before) {
    return "0%";
  }
  if (before > 0 && now >= 10 * before) {
    return `${formatCount(now / before)}×`;
  }
  return before === 0 ? "new" : (now > before ? "+" : "−") + formatShare(now - before, before);
}

/**
 * A moment of a trace, with enough digits to tell it from one that is `step` away.
 * @type {(nanoseconds: number, step: number) => string}
 */
export function formatMoment(nanoseconds, step) {
  const [size, symbol] = fittingUnit(timeScale, Math.max(nanoseconds, step));
  const digits = Math.max(0, Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9));
  return nanoseconds === 0 ? "0" : `${(nanoseconds / size).toFixed(digits)} ${symbol}`;
}

/** @param {number} unixMs */
export const formatDate = (unixMs) =>
  new Date(unixMs).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium", hour12: false });

/** @param {number} unixMs */
export const formatClock = (unixMs) => new Date(unixMs).toLocaleTimeString(undefined, { hour12: false });

/** @type {(text: string, length?: number) => string} */
export const shorten = (text, length = 300) => (text.length > length ? `${text.slice(0, length)}…` : text);

/**
 * The smallest of 1, 2, 5, 10, 20, ... that is at least this much.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** @param {string} text */
export function hash(text) {
  let value = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) {
    value = Math.imul(value ^ text.charCodeAt(i), 0x01000193);
  }
  return value >>> 0;
}

/**
 * Drops namespaces and packages from the front until the name fits, since its end says the most.
 * @type {(name: string, length: number) => string}
 */
export function fitName(name, length) {
  let rest = shorten(name).replaceAll("(anonymous namespace)::", "");
  while (rest.length > length) {
    const qualifier = /^(\w+::|[\w.-]+\/)/.exec(rest);
    if (!qualifier || rest.startsWith("operator", qualifier[0].length)) {
      break;
    }
    rest = rest.slice(qualifier[0].length);
  }
  return rest;
}
