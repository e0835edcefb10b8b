// Builds the pages' elements. Whatever comes from the plant is set as text, never as markup.

// element("button.primary", { onclick }, "Fit"). A child that is null or false is left out.
export function element(tag, ...rest) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-") || ["for", "list", "role"].includes(key)) made.setAttribute(key, value);
    else made[key] = value;
  }
  return fill(made, rest);
}

export function fill(parent, ...children) {
  const isShown = (child) => child !== null && child !== undefined && child !== false;
  parent.replaceChildren(...children.flat(Infinity).filter(isShown));
  return parent;
}

export function table(headings, rows) {
  const cells = (row) => row.map((cell, place) => element(place ? "td" : "th", cell));
  return element("div.scroll", element("table",
    element("thead", element("tr", headings.map((heading) => element("th", { scope: "col" }, heading)))),
    element("tbody", rows.map((row) => element("tr", cells(row)))),
  ));
}

// Runs a button's or a form's action once at a time, so that a double click is one action.
export function oneAtATime(action) {
  let isRunning = false;
  return async (event) => {
    event?.preventDefault();
    if (isRunning || event?.detail > 1) return;
    isRunning = true;
    try {
      await action(event);
    } finally {
      isRunning = false;
    }
  };
}

export function saveAs(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
