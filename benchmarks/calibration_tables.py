"""The tables of docs/calibration.md, from the counts in calibration.json."""

import re

import pandas as pd
from calibration_tests import DAYS, MARKETS

COUNTS = ["significant", "ensemble", "found", "honest", "best_seed", "false"]
NAMES = {"sharpe": "Sharpe", "annual_return": "return", "max_drawdown": "drawdown"}


def rates(rows):
    """Percentages: of the test's cases, and of every kind of claim."""
    frame = pd.DataFrame(rows)
    frame[COUNTS] = 100 * frame[COUNTS].div(frame["studies"], axis=0)
    tests = frame[frame["claim"].isna()].astype({"days": int}).replace({"metric": NAMES})
    hardest = (tests["market"] == list(MARKETS)[-1]) & (tests["days"] == max(DAYS))
    skewed = tests[hardest & (tests["metric"] == "Sharpe") & (tests["seed_effect"] == "strong")]
    no_edge = skewed.assign(claim="no-edge", best_seed=skewed["honest"])
    return tests, skewed, pd.concat([frame[frame["claim"].notna()], no_edge])


def targets(rows):
    tests, _, claims = rates(rows)
    plain = tests[tests["skew"] == 0]
    every, smooth = (cases[["significant", "ensemble"]] for cases in (plain, plain.dropna(subset="found")))
    papers = pd.concat([claims, tests])
    honest = papers[papers["skew"].abs() <= 0.8][["honest", "best_seed"]]
    ceilings = [
        ("Significant with no true edge, mean of all cases", 5.5, *every.mean()),
        ("The same for Sharpe and return alone", 5.5, *smooth.mean()),
        ("Significant with no true edge, worst case", 7.5, *every.max()),
        ("✗ for an honest paper, worst case up to skew ±0.8", 6.5, *honest.max()),
    ]
    table = [(what, f"≤ {most}", ours, f"{other:.1f}", ours <= most) for what, most, ours, other in ceilings]
    power = plain["found"].min()
    table.append(
        ("An edge of the stated detectable size is found, worst case", "≥ 70", power, "", power >= 70)
    )
    frame = pd.DataFrame(table, columns=["Rate", "Target", "retest", "`best-seed` or ensemble test", "Met"])
    return frame.assign(retest=frame["retest"].round(1), Met=frame["Met"].map({True: "yes", False: "no"}))


def grid(frame, index, across, value, beside=None):
    """`value` for each combination, with `beside` in brackets. Where cases share a cell, their range."""

    def cell(cases):
        low, high = cases[value].min(), cases[value].max()
        text = f"{low:.1f}" if len(cases) == 1 else f"{low:.1f}–{high:.1f}"
        return text if beside is None else f"{text} ({cases[beside].max():.1f})"

    cells = frame.dropna(subset=value).groupby([*index, across]).apply(cell).unstack(across)
    label = "{} seeds" if across == "seeds" else "skew {:g}"
    table = cells.rename(columns=label.format).reset_index()
    return table.rename(columns={name: name.replace("_", " ").capitalize() for name in index})


def markdown(table):
    lines = [table.columns, ["---"] * len(table.columns), *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def fill_page(page, rows):
    """Replace what stands between each `<!-- name -->` and the next `<!-- end -->`."""
    tests, skewed, claims = rates(rows)
    plain, by_case = tests[tests["skew"] == 0], ["metric", "days", "seed_effect"]
    tables = {
        "targets": targets(rows),
        "false positives": grid(plain, by_case, "seeds", "significant", "ensemble"),
        "power": grid(plain, by_case, "seeds", "found"),
        "skewed seeds": grid(skewed, ["seeds"], "skew", "significant", "found"),
        "honest": grid(claims, ["claim", "seeds"], "skew", "honest", "best_seed"),
        "false": grid(claims[claims["skew"].abs() <= 0.8], ["claim"], "seeds", "false"),
    }
    return re.sub(
        r"(<!-- ([a-z ]+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n{markdown(tables[found[2]])}\n\n{found[3]}",
        page,
        flags=re.DOTALL,
    )
