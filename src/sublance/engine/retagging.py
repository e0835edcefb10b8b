"""Lets an application go on when one of its tags is renamed, or is no longer there."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sublance.base.errors import SublanceError, listing, unknown_column
from sublance.base.languages import _, joined
from sublance.base.names import match
from sublance.base.store import fork
from sublance.engine.application import Application
from sublance.engine.layout import Layout


def retagged(
    application: Application, rename: Mapping[str, str], without: Sequence[str]
) -> Application:
    """A copy that reads each old name of `rename` under its new one, and none of `without`.

    Renaming a tag that it has done without, even to its own name, takes the tag up again.
    """
    layout = application.layout
    renamed, absent = dict(layout.renamed), list(layout.without)
    for old, new in rename.items():
        name = _own_name(old, layout, "--rename")
        renamed[name] = new.strip()
        absent = [each for each in absent if each != name]
    renamed = {name: new for name, new in renamed.items() if new != layout.source_of(name)}
    _refuse_clashes(renamed, layout)
    for tag in without:
        name = _own_name(tag, layout, "--without")
        if name not in application.inputs and name not in (*layout.optional, *_history(layout)):
            raise SublanceError(
                _("The sensor cannot do without {name}, which is not an input.", name=name)
            )
        absent.append(name)

    changed = fork(application)
    changed.layout = replace(layout, renamed=renamed, without=list(dict.fromkeys(absent)))
    if changed.layout.without != layout.without:
        gone = [name for name in changed.layout.spared if name not in layout.optional]
        for pipeline in (changed.pipeline, *changed.snapshots):
            pipeline.do_without(gone)
    return changed


def _history(layout: Layout) -> list[str]:
    return layout.lab[layout.target_count :]


def _names(layout: Layout) -> list[str]:
    clocks = (layout.time, layout.key, layout.group, layout.reported, layout.sampled)
    return layout.raw_columns([*layout.columns, *layout.lab, *filter(None, clocks)])


def _own_name(given: str, layout: Layout, option: str) -> str:
    """A column may be called as it was in the fit, or as it has been renamed since."""
    called = {layout.source_of(name): name for name in _names(layout)}
    called |= {name: name for name in _names(layout)}
    called |= {new: name for name, new in layout.renamed.items()}
    if (found := match(given, called)) is None:
        error = unknown_column(_("The sensor"), given, list(called))
        raise SublanceError(joined([option, str(error)], ": "))
    return called[found]


def _refuse_clashes(renamed: dict[str, str], layout: Layout) -> None:
    for name, new in renamed.items():
        if not new:
            raise SublanceError(_("--rename gives {name} no new name.", name=name))
        others = [n for n in _names(layout) if n != name]
        if clashes := [n for n in others if match(new, [renamed.get(n, layout.source_of(n))])]:
            raise SublanceError(
                _(
                    "--rename would read {names} from the same column, {column}.",
                    names=listing([name, *clashes]),
                    column=new,
                )
            )
