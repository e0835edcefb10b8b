"""The catalogues are whole, and the code uses them in ways that can be translated."""

import ast
import pickle
import re
from collections import Counter
from functools import cache
from string import Formatter

import pytest
import translations
from translations import DOMAINS, PACKAGE, TRANSLATED, forms, is_translated

from sublance.base.errors import SublanceError
from sublance.base.languages import _, in_english, in_language, joined, ngettext, reworded

MARKERS = ("_", "ngettext")
in_code = cache(translations.messages_in_code)
read = cache(translations.read)
each_catalogue = pytest.mark.parametrize(
    ("domain", "language"), [(domain, language) for domain in DOMAINS for language in TRANSLATED]
)


def gaps(template):
    """Those of Python and the pages, with their formats, and those of the reports' templates."""
    named = {part[1:] for part in Formatter().parse(template) if part[1] is not None}
    return named | set(re.findall(r"%\(\w+\)s", template))


@each_catalogue
def test_every_message_is_translated_with_its_gaps_and_markup(domain, language):
    catalogue, faults = read(domain, language), []
    for text, files in in_code(domain).items():
        message, english = catalogue.get(text), forms(text)[-1]
        if message is None or forms(message.id) != forms(text) or not is_translated(message):
            faults.append(f"no translation: {text}")
            continue
        for form in forms(message.string):
            tags = [Counter(re.findall(r"</?(?:a|b|code|i)\b", each)) for each in (english, form)]
            in_template = any(file.startswith("report/templates") for file in files)
            lone_per_cent = in_template and "%" in re.sub(r"%%|%\(\w+\)s", "", form)
            if gaps(form) != gaps(english) or tags[0] != tags[1] or lone_per_cent:
                faults.append(f"does not match {english!r}: {form}")
    assert not faults, "Run tests/translations.py, and mend the .po file."


@each_catalogue
def test_the_compiled_catalogue_is_up_to_date(domain, language):
    catalogue = read(domain, language)
    assert len(catalogue) == len(in_code(domain)), "Run tests/translations.py."
    compiled = translations.compiled_path(domain, language).read_bytes()
    assert compiled == translations.compiled(catalogue, domain), "Run tests/translations.py."


def calls(node, names):
    return isinstance(node, ast.Call) and ast.unparse(node.func) in names


def misuses(node, translates, in_function=False):
    """What would leave a message in English, or fix its language when its module is imported."""
    if calls(node, MARKERS):
        if not in_function:
            yield node, "is worded on import: mark it with N_"
        if isinstance(node.args[0], ast.JoinedStr):
            yield node, "has an f-string for its template"
        elif isinstance(node.args[0], ast.Constant):
            wanted = {re.split(r"[.\[]", name)[0] for name, *_rest in gaps(node.args[0].value)}
            given = {keyword.arg for keyword in node.keywords} | {"count"}
            if None not in given and not wanted <= given:
                yield node, f"leaves {wanted - given} unfilled"
    if isinstance(node, ast.JoinedStr) and any(calls(part, MARKERS) for part in ast.walk(node)):
        yield node, "is inside an f-string, where Babel does not look"
    is_worded = calls(node, ("SublanceError", "print")) and node.args
    if is_worded and isinstance(node.args[0], ast.Constant | ast.JoinedStr):
        texts = [part.value for part in ast.walk(node.args[0]) if isinstance(part, ast.Constant)]
        if re.search(r"[a-z]{2} [a-z]{2}", "\n".join(map(str, texts))):
            yield node, "is not marked for translation"
    is_assigned = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id == "_"
    if translates and (is_assigned or (isinstance(node, ast.arg) and node.arg == "_")):
        yield node, "hides the function _"
    for child in ast.iter_child_nodes(node):
        is_inside = in_function or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        yield from misuses(child, translates, is_inside or isinstance(node, ast.Lambda))


def test_the_code_marks_its_messages_so_that_they_can_be_translated():
    faults = []
    for path in PACKAGE.rglob("*.py"):
        text = path.read_text("utf-8")
        for node, fault in misuses(ast.parse(text), bool(re.search(r"\b_\(", text))):
            faults.append(f"{path.relative_to(PACKAGE)}:{node.lineno} {fault}")
    assert not faults


def test_a_message_keeps_its_parts_through_an_error_and_a_pickle():
    with in_language("zh"):
        error = SublanceError(joined([_("{name} and so on", name="{x}"), "b"], "; "))
        message = _("It failed: {error}", error=pickle.loads(pickle.dumps(error)))
        assert message == "It failed: {x} and so on；b"
    assert in_english({"notes": [message]}) == {"notes": ["It failed: {x} and so on; b"]}


@pytest.mark.parametrize(
    ("count", "russian"), [(1, "1 строка"), (3, "3 строки"), (11, "11 строк"), (21, "21 строка")]
)
def test_russian_has_three_plurals(count, russian):
    message = ngettext("{count:,} row", "{count:,} rows", count)
    with in_language("ru"):
        assert reworded(message) == russian
