"""`sublance.set_language`."""

from sublance.base.errors import SublanceError, listing
from sublance.base.languages import LANGUAGES, Language, _, set_usual_language


def set_language(language: Language) -> None:
    """Word summaries, reports, reasons and errors in this language from now on, in every thread.

    Parameters
    ----------
    language
        "en" for English, "zh" for Chinese, or "ru" for Russian.
    """
    if language not in LANGUAGES:
        raise SublanceError(
            _(
                "There is no language {name!r}. They are: {names}.",
                name=language,
                names=listing(LANGUAGES),
            )
        )
    set_usual_language(language)
