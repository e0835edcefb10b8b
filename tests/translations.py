"""Keeps the catalogues in step with the code: python tests/translations.py

It adds new messages to each language's .po files, drops those that have gone, and compiles them.
Run it after changing a message, translate what it counts as lacking, and run it again.
"""

import io
import json
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

PACKAGE = Path(__file__).parents[1] / "src" / "sublance"
TRANSLATED = ("zh", "ru")
KEYWORDS = {"_": None, "N_": None, "gettext": None, "ngettext": (1, 2)}
JINJA = {"trimmed": "true", "silent": "false", "newstyle_gettext": "true"}  # as report.page has it

# Each catalogue, and the files that its messages come from.
DOMAINS = {
    "sublance": {"**/*.py": ("python", {}), "report/templates/*": ("jinja2", JINJA)},
    "pages": {"**/*.js": ("javascript", {"parse_template_string": True})},
}


def messages_in_code(domain):
    """Each message, as its text or as its singular and plural, with the files that use it."""
    found = {}
    for pattern, (method, options) in DOMAINS[domain].items():
        for path in sorted(PACKAGE.glob(pattern)):
            for _, message, _, _ in extract_from_file(method, path, KEYWORDS, options=options):
                found.setdefault(message, set()).add(path.relative_to(PACKAGE).as_posix())
    return found


def source_path(domain, language):
    return PACKAGE / "locale" / language / "LC_MESSAGES" / f"{domain}.po"


def compiled_path(domain, language):
    if domain == "pages":
        return PACKAGE / "live" / "page" / f"words-{language}.json"
    return source_path(domain, language).with_suffix(".mo")


def read(domain, language):
    with source_path(domain, language).open("rb") as file:
        return read_po(file)


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def is_translated(message):
    return not message.fuzzy and all(forms(message.string))


def compiled(catalogue, domain):
    if domain == "pages":
        done = (message for message in catalogue if message.id and is_translated(message))
        words = {forms(message.id)[0]: message.string for message in done}
        return json.dumps(words, ensure_ascii=False, indent=0).encode()
    file = io.BytesIO()
    write_mo(file, catalogue)
    return file.getvalue()


def brought_up_to_date(catalogue, messages):
    """A new catalogue of these messages, in the order of their files, with the old translations."""
    renewed = Catalog(header_comment=catalogue.header_comment, fuzzy=False)
    renewed.mime_headers = catalogue.mime_headers
    for text, files in messages.items():
        old = catalogue.get(text)
        blank = "" if isinstance(text, str) else ("",) * renewed.num_plurals
        is_kept = old is not None and forms(old.id) == forms(text)
        places = [(file, None) for file in sorted(files)]
        message = renewed.add(text, old.string if is_kept else blank, places)
        message.flags.clear()  # Babel takes the "% o" of "90 % of" for a placeholder.
    return renewed


def write(catalogue, domain, language):
    with source_path(domain, language).open("wb") as file:
        write_po(file, catalogue, width=0)
    compiled_path(domain, language).write_bytes(compiled(read(domain, language), domain))


def main():
    for domain in DOMAINS:
        messages = messages_in_code(domain)
        for language in TRANSLATED:
            catalogue = brought_up_to_date(read(domain, language), messages)
            write(catalogue, domain, language)
            lacking = sum(not is_translated(message) for message in catalogue if message.id)
            print(f"{source_path(domain, language)}: {lacking} of {len(catalogue)} lacking")


if __name__ == "__main__":
    main()
