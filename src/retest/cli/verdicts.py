"""A summary's verdicts, as a table for the terminal."""

from retest.cli.common import say, say_table
from retest.files import Json
from retest.report import formats


def say_verdicts(summary: Json) -> None:
    setups, primary = summary["setups"], summary["primary"]
    rows = []
    for claim in summary["claims"]:
        cell = claim["setups"][primary]
        is_gap = cell["measures"] == "gap"
        ours = formats.estimate(cell["mean"], cell["interval"], claim["metric"], signed=is_gap)
        marks = [formats.MARKS[claim["setups"][name]["verdict"]] for name in setups]
        rows.append([claim["id"], claim.get("printed", formats.MISSING), "gap " * is_gap + ours, *marks])
    say(f"\n{summary['id']}: {summary['paper']['title']}\n")
    say_table(["Claim", "Claimed", f"Ours in {primary} [95% interval]", *setups], rows)
    say("\n" + "   ".join(map(formats.verdict, formats.MARKS)) + f"   (rule: {summary['rule']})")
    say("Setups: " + ", ".join(f"{name} ({setup['registration']})" for name, setup in setups.items()))
