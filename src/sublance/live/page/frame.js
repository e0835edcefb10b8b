// What every page has: the bar at its top, with the language switch, and the sign-in.

import { element } from "./dom.js";
import { canBeToken } from "./service.js";
import settings from "./settings.js";
import { _, chooseLanguage, language, LANGUAGES } from "./words.js";

// `here` is the page's own address, and `extras` are elements that it wants in the bar.
export function addFrame(here, ...extras) {
  const link = (href, text) => element("a", { href, "aria-current": href === here ? "page" : "false" }, text);
  const languages = Object.entries(LANGUAGES).map(([code, name]) => new Option(name, code, false, code === language));
  const onchange = (event) => chooseLanguage(event.target.value);
  document.body.prepend(element("header.bar",
    element("b.brand", "sublance"),
    settings.hasWorkbench && element("nav", link("workbench", _("Workbench")), link("./", _("Control room"))),
    element("div.extras", extras),
    element("select", { id: "language", "aria-label": _("Language"), onchange }, languages),
    Boolean(localStorage.token) && element("button", { id: "sign-out", onclick: signOut }, _("Sign out")),
  ));
  addEventListener("token-needed", askForToken, { once: true });
}

function signOut() {
  localStorage.removeItem("token");
  location.reload();
}

function askForToken() {
  const wasRefused = Boolean(localStorage.token);
  localStorage.removeItem("token");
  const token = element("input", { name: "token", type: "password", autocomplete: "current-password", required: true });
  const fault = element("p.fault", { role: "alert" }, wasRefused && _("The service did not accept that token."));
  const onsubmit = (event) => {
    event.preventDefault();
    if (canBeToken(token.value.trim())) {
      localStorage.token = token.value.trim();
      location.reload();
    } else {
      fault.textContent = _("A token has only Latin letters, digits and signs. Check the keyboard's layout.");
    }
  };
  document.body.classList.add("signed-out");
  document.body.append(element("form.panel", { id: "login", onsubmit },
    element("label", _("The service's token"), token), fault, element("button.primary", _("Sign in")),
  ));
  token.focus();
}
