// The form, which the service keeps from one visit to the next, and the tables that it names.

import { ask } from "../service.js";

export const setup = {};
// A fault that the set-up step should show when it opens, such as that of a failed try.
export const pending = { fault: null };

// Reading a large file or waiting for a worker can take minutes.
export const askPatiently = (path, options) => ask(path, { ...options, patience: 0 });

export async function loadSetup() {
  Object.assign(setup, await ask("workbench/draft"));
}

let saving = Promise.resolve();

// One after another, so that the newest form is the one that is kept.
export function change(changes) {
  Object.assign(setup, changes);
  saving = saving.then(() => ask("workbench/draft", { method: "PUT", body: setup })).catch(() => {});
}

export function setOption(name, value) {
  const options = { ...setup.options, [name]: value };
  if (value === undefined || value.length === 0) delete options[name];
  change({ options });
}

export const formOf = (plant) => ask("workbench/form", { query: { plant }, patience: 0 });
export const readTables = () => askPatiently("workbench/tables", { body: setup });

// The names that a field may choose from: the tables' columns, and those that formulas make.
export function columnNames(tables) {
  const formulas = setup.options.formula ?? setup.options.formulas ?? [];
  const made = formulas.map((formula) => formula.split("=")[0].trim());
  return [...new Set([...tables.flatMap((table) => table.columns.map((column) => column.name)), ...made])];
}
