// Numbers as text, by the same rules as export/amount.c.

/** @typedef {{name: string, style: "count" | "time" | "bytes", scale: number}} Unit */

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

/** @param {number} count */
export function formatCount(count) {
  return count > 0 && count < 1 ? `${Number(count.toPrecision(3))}` : grouped.format(count);
}

/** @param {number} amount @param {number} step @param {string[]} names */
function formatScaled(amount, step, names) {
  let at = 0;
  for (; amount >= step - 0.5 && at + 1 < names.length; at++) amount /= step;
  const digits = amount >= 99.95 ? formatCount(Math.round(amount)) : Number(amount.toPrecision(3));
  return `${digits} ${names[at]}`;
}

/** @param {Unit} unit @param {number} value */
export function formatAmount(unit, value) {
  const amount = value * unit.scale;
  if (unit.style === "time") return formatScaled(amount, 1000, ["ns", "µs", "ms", "s"]);
  if (unit.style === "bytes") return formatScaled(amount, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
  return `${formatCount(amount)} ${unit.name}`;
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
  const percent = whole ? 100 * (part / whole) : 0;
  return percent > 0 && percent < 0.005 ? "<0.01%" : `${percent.toFixed(2)}%`;
}

/** @param {number} change @param {number} whole */
export function formatChange(change, whole) {
  const digits = (whole ? 100 * Math.abs(change / whole) : 0).toFixed(2);
  return `${digits === "0.00" ? "" : change > 0 ? "+" : "−"}${digits}%`;
}

/** A time since the start of the run. @param {number} ms */
export function formatOffset(ms) {
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (seconds < 60) return `${Number((ms / 1000).toFixed(ms < 10000 ? 2 : 1))} s`;
  const text =
    minutes < 60
      ? `${minutes} min ${seconds % 60} s`
      : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return text.replace(/ 0 \w+$/, "");
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
