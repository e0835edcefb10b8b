// The addresses of the screens, so that Back works and any of them can be bookmarked.

const hash = (...parts) => `#${parts.filter(Boolean).map(encodeURIComponent).join("/")}`;

export const sensorAddress = (name, group) => hash("sensor", name, group);
export const adviceAddress = (name) => hash("advice", name);
export const inService = (name, part = "") => `v1/sensors/${encodeURIComponent(name)}${part}`;

export function screenOf(address) {
  try {
    const [kind, name, group] = address.slice(1).split("/").map(decodeURIComponent);
    return name && ["sensor", "advice"].includes(kind) ? { kind, name, group } : {};
  } catch {
    return {}; // Somebody has typed a stray per cent sign.
  }
}
