import io
from itertools import combinations
from xml.etree import ElementTree

import hostile
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb

import hawkdove as hd
from beliefs.results import noted
from inference.caveats import NotConverged

mpl.use("agg")
WARNING = "THE FIT HAS NOT CONVERGED"
OF_FITS = ["leans", "stances", "emission", "debate", "attribution"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def written(figure):
    """Every string that the figure draws. Mathematics would come out letter by letter, or fail."""
    file = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    return " ".join(node.text or "" for node in ElementTree.fromstring(file.getvalue()).findall(".//{*}text"))


def mark(figure, gid):
    (found,) = figure.findobj(lambda artist: artist.get_gid() == gid)
    return found


def row_names(figure):
    return [tick.get_text() for tick in figure.axes[0].get_yticklabels()]


def assert_inside(figure):
    figure.draw_without_rendering()
    box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert box.x0 > -0.02 and box.y0 > -0.02 and box.x1 < width + 0.02 and box.y1 < height + 0.02


def summary():
    columns = {
        "baseline": [0.3, 0.7, 0, 2],
        "scenario": [0.2, 0.8, 0.1, 2.5],
        "change": [-0.1, 0.1, 0.1, 0.5],
    }
    columns |= {"low": [-0.2, 0.05, 0.04, 0.1], "high": [-0.05, 0.2, 0.3, 0.9]}
    frame = pd.DataFrame(columns, pd.Index(["$a", "$b^$", "changed", "rounds"], name="quantity"))
    return noted(frame, [NotConverged(("5$ and 6$.",)), "A caveat."])


def predictions():
    columns = {
        "observed": [0.5, 3, np.nan],
        "predicted": [0.4, 2, 1],
        "low": [0.3, 1, 1],
        "high": [0.6, 2.5, 1],
    }
    return noted(pd.DataFrame(columns, ["$b^$", "rounds", "none"]), summary().attrs["notes"])


def test_leans_draws_the_table(example_fit):
    figure, table = hd.plot.leans(example_fit, level=0.5), example_fit.agents(0.5)
    assert row_names(figure) == list(table.index)
    np.testing.assert_allclose(mark(figure, "estimates").get_offsets(), np.c_[table["lean"], range(7)])
    ends = np.array(mark(figure, "intervals").get_segments())[..., 0]
    np.testing.assert_allclose(ends, table[["lean_low", "lean_high"]])
    assert "50% intervals" in written(figure)


def test_stances_are_as_wide_as_they_are_likely(example_fit):
    figure = hd.plot.stances(example_fit)
    widths = [[path.get_extents().width for path in bars.get_paths()] for bars in figure.axes[0].collections]
    np.testing.assert_allclose(np.transpose(widths), example_fit.stances(), atol=1e-9)


def test_a_debate_puts_each_vote_in_its_cell(example_fit):
    figure, votes = hd.plot.debate(example_fit, "June 25, 2003"), example_fit.log.votes
    drawn = {
        (round(x), row_names(figure)[y], label)
        for code, label in enumerate(example_fit.log.labels)
        for x, y in zip(*mark(figure, f"votes {code}").get_data(), strict=True)
    }
    logged = votes.loc[votes["meeting"] == "2003-06-25", ["round", "agent", "label"]]
    assert drawn == set(logged.itertuples(index=False, name=None))


def test_a_weight_that_rests_on_the_prior_is_marked_even_without_notes(example_fit):
    figure = hd.plot.attribution(example_fit, notes=False)
    assert {name for name in row_names(figure) if "†" in name} == {f"neutral_{i} †" for i in (1, 2, 3)}
    assert "† Never faced" in written(figure)


@pytest.mark.parametrize("name", OF_FITS)
def test_names_stay_text_and_the_warning_stays(name):
    figure = getattr(hd.plot, name)(hostile.fit(), notes=False)
    drawn = written(figure)
    assert WARNING in drawn
    assert all(each in drawn for each in (hostile.LABELS if name == "emission" else hostile.NAMES[::2]))
    assert figure.get_figwidth() <= 3.5
    assert_inside(figure)


def test_a_member_without_votes_gets_no_estimate():
    figure = hd.plot.leans(hostile.fit())
    silent = ["mute †" in name for name in row_names(figure)]
    assert sum(silent) == 2
    assert list(np.ma.getmaskarray(mark(figure, "estimates").get_offsets())[:, 0]) == silent


def test_a_scenario_anchors_its_interval_at_the_baseline():
    figure = hd.plot.scenario(summary())
    assert list(mark(figure, "scenario").get_xdata()) == [0.2, 0.8, 0.1]
    np.testing.assert_allclose(figure.axes[0].collections[1].get_segments()[0][:, 0], [0.1, 0.25])
    assert all(
        text in written(figure) for text in ("−10.0 [−20.0, −5.0]", "+0.50 [0.10, 0.90]", "2.00 → 2.50")
    )


def test_a_missed_prediction_is_marked():
    figure = hd.plot.backtest(predictions())
    assert list(mark(figure, "missed").get_ydata()) == [1]
    assert "3.00  [1.00, 2.50]" in written(figure)


@pytest.mark.parametrize("name", ["scenario", "sweep", "influence", "backtest", "check"])
def test_results_draw_into_the_users_axes_with_their_notes(name):
    table = {
        "scenario": summary(),
        "sweep": noted(pd.concat({1: summary(), 2: summary()}, names=["added"]), summary().attrs["notes"]),
        "influence": summary().rename(
            columns={"change": "changed", "low": "changed_low", "high": "changed_high"}
        ),
    }.get(name, predictions())
    settings = dict(mpl.rcParams)
    figure, (other, ax) = pyplot.subplots(1, 2, figsize=(12, 4), layout="constrained")
    assert getattr(hd.plot, name)(table, ax=ax) is figure
    assert all(text in written(figure) for text in (WARNING, "5$ and 6$", "A caveat.", "$b^$"))
    assert not other.has_data() and pyplot.get_fignums() == [figure.number] and dict(mpl.rcParams) == settings
    bare = written(getattr(hd.plot, name)(table, notes=False))
    assert WARNING in bare and "A caveat." not in bare


def test_the_confusion_matrix_has_real_decisions_in_rows():
    votes = pd.DataFrame({"truth": ["Lower"] * 3 + ["Hold"], "label": ["Raise"] * 3 + ["Hold"], "agent": "a"})
    ax = hd.plot.confusion(hd.score(hd.read_log(votes.assign(meeting=range(4))), draws=100)).axes[0]
    assert {t.get_position(): t.get_text() for t in ax.texts if t.get_text() != "0"} == {
        (2, 0): "3",
        (1, 1): "1",
    }


def test_a_huge_roster_stays_on_a_page():
    leans = np.linspace(-1, 1, 2000)
    table = pd.DataFrame({"votes": 1, "lean": leans, "lean_low": leans - 0.1, "lean_high": leans + 0.1})
    figure = hd.plot.leans(table)
    assert figure.get_figheight() < 17 and len(mark(figure, "estimates").get_offsets()) == 2000


def test_pdfs_have_no_type_3_fonts():
    file = io.BytesIO()
    hd.plot.scenario(summary()).savefig(file, format="pdf")
    assert b"/CIDFontType2" in file.getvalue() and b"/Type3" not in file.getvalue()


def test_the_palette_survives_red_green_blindness():
    """Dichromats' vision after Viénot, Brettel and Mollon (1999), in linear RGB."""
    protan = [[0.112, 0.888, 0], [0.112, 0.888, 0], [0.004, -0.004, 1]]
    deutan = [[0.293, 0.707, 0], [0.293, 0.707, 0], [-0.022, 0.022, 1]]
    linear = np.array([to_rgb(colour) for colour in hd.plot.colours(5)]) ** 2.2
    for eye in protan, deutan:
        seen = (linear @ np.transpose(eye)).clip(0, 1) ** (1 / 2.2)
        assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 0.2


@pytest.mark.parametrize(
    "name", [*OF_FITS, "drift", "chains", "scenario", "sweep", "influence", "check", "confusion"]
)
def test_the_wrong_argument_is_refused(name):
    for wrong in hd.example_log(), pd.DataFrame({"a": [1]}):
        with pytest.raises(hd.HawkdoveError, match="takes"):
            getattr(hd.plot, name)(wrong)
    assert not pyplot.get_fignums()


@pytest.mark.slow
def test_real_results_of_an_awkward_fit():
    fit, options = hostile.fit(), {"stop": "never", "draws": 20}
    arm = {"arm": "two_%", **options}
    figures = [
        hd.plot.scenario(fit.what_if(remove="=1+1", **options)),
        hd.plot.sweep(hd.sweep(fit, "<em>1$", 1, **arm)),
        hd.plot.influence(hd.influence(fit, **arm)),
        hd.plot.check(hd.check(fit, **options)),
        hd.plot.attribution(fit, "<i>m2$"),
        hd.plot.attribution(fit, "<i>m2$", agent="=1+1"),
        hd.plot.chains(fit, ["lapse", "precision"]),
    ]
    for figure in figures:
        assert WARNING in written(figure)
        assert_inside(figure)


@pytest.mark.slow
def test_the_bank_of_englands_names_do_not_overlap(shared):
    fit = hostile.quick_fit(hd.read_log(shared / "committees/boe_mpc/votes.csv"))
    for draw in hd.plot.leans, hd.plot.stances, hd.plot.attribution:
        figure = draw(fit)
        assert_inside(figure)
        boxes = [tick.get_window_extent() for tick in figure.axes[0].get_yticklabels()]
        assert len(boxes) == 51 and figure.get_figheight() < 9
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
        assert "Peers" not in written(figure)
