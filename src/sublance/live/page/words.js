// The page's language: the one last chosen on its switch, the service's --lang, or the browser's.
// As in Python, a message is a whole sentence with named gaps.

import settings from "./settings.js";

export const LANGUAGES = { en: "English", zh: "中文", ru: "Русский" };

const served = settings.language === "en" ? undefined : settings.language;
const wanted = [localStorage.language, served, ...navigator.languages].map((tag) => tag?.split("-")[0]);
export const language = wanted.find((tag) => Object.hasOwn(LANGUAGES, tag)) ?? "en";
document.documentElement.lang = language;

async function loadWords() {
  if (language === "en") return new Map();
  const reply = await fetch(new URL(`words-${language}.json`, import.meta.url));
  return new Map(Object.entries(await reply.json()));
}

const words = await loadWords();
const plurals = new Intl.PluralRules(language);
// A catalogue lists the forms of a plural in this order.
const FORMS = { en: ["one", "other"], zh: ["other"], ru: ["one", "few", "many"] }[language];

const filled = (template, values) => template.replace(/\{(\w+)\}/g, (gap, name) => values[name] ?? gap);

export function _(template, values = {}) {
  return filled(words.get(template) ?? template, values);
}

export function ngettext(singular, plural, count, values = {}) {
  const forms = [words.get(singular) ?? [singular, plural]].flat();
  const form = forms[FORMS.indexOf(plurals.select(count))] ?? forms.at(-1);
  return filled(form, { count: count.toLocaleString(language), ...values });
}

export function chooseLanguage(chosen) {
  localStorage.language = chosen;
  location.reload();
}
