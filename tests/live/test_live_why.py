"""What has moved a served estimate since the last sample."""

import polars as pl
import pytest
from live_plant import HISTORY, NEW, events
from made_up import fit

from sublance.live import views


@pytest.mark.parametrize("ahead", [None, 1])
def test_the_tag_that_has_moved_is_named_first_and_the_parts_sum_to_the_move(ahead, inside):
    service = inside(fit(HISTORY, "ridge", **({"ahead": ahead} if ahead else {})))
    last = NEW[19].row(0, named=True)
    later = NEW[20:23].with_columns(a=last["a"] - 6, b=last["b"], c=last["c"], y=None)
    service.play(events(pl.concat([NEW[:20], later], how="vertical_relaxed")))
    found = views.why(service.served, None)
    assert found["sample_time"] == last["time"].isoformat()
    assert sum(move["change"] for move in found["moves"]) == pytest.approx(found["change"])
    first = next(move for move in found["moves"] if move["driver"] != "lab results")
    assert pytest.approx(last["a"] - 6) in [move["now"] for move in found["moves"]]
    if not ahead:
        assert first["driver"] == "a"
        assert first["change"] == pytest.approx(-6 * 0.06 / 5, rel=0.2)
        assert first["then"] == pytest.approx(last["a"])
