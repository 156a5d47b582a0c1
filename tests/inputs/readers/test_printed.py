"""A results table gives the same figures however it is laid out and pasted."""

import json
import re

import pandas as pd
import pytest

from retest.errors import BadInput
from retest.inputs.readers import Spelling
from retest.inputs.readers.printed import read_printed
from support.imports import command
from support.tables import write

FIGURES = {
    "AAPL": {
        "B&H": {"total_return": -0.052, "sharpe": -1.29, "max_drawdown": -0.119},
        "Ours": {"total_return": 0.266, "sharpe": 2.21, "max_drawdown": -0.009},
    },
    "AMZN": {
        "B&H": {"total_return": 0.171, "sharpe": 1.53, "max_drawdown": -0.038},
        "Ours": {"total_return": 0.232, "sharpe": 2.60},
    },
}
LONG = """ticker,strategy,total_return_pct,sharpe,max_drawdown_pct
AAPL,B&H,-5.2,-1.29,11.9
AAPL,Ours,26.6,2.21,0.9
AMZN,B&H,17.1,1.53,3.8
AMZN,Ours,23.2,2.60,
"""
GROUPED = r"""
\begin{table*}[t] \centering
\caption{Returns \& risk. The best is in \textbf{bold}.} % from results.csv
\resizebox{\textwidth}{!}{
\begin{tabular}{@{}ll*{6}{c}@{}}
\toprule
\multirow{2}{*}{Category} & \multirow{2}{*}{Models}
  & \multicolumn{3}{c}{AAPL} & \multicolumn{3}{c|}{\textbf{AMZN}} \\
\cmidrule(lr){3-5} \cmidrule(lr){6-8}
 & & CR\%$\uparrow$ & \makecell{Sharpe\\Ratio} & MDD (\%) $\downarrow$
 & CR\%$\uparrow$ & SR & MDD\% \\ \midrule
Market & B\&H~\cite{x} & $-$5.2 & $-1.29$ & 11.9
 & \underline{17.1} & 1.53$^{**}$ & 3.8 \\[2pt]
% Old & Run & 1 & 2 & 3 & 4 & 5 & 6 \\
\rowcolor{gray!10} LLM & \textsc{Ours} & \textcolor{red}{\textbf{26.6}}
  & $\mathbf{2.21}_{\pm 0.10}$ & {\bf 0.9}
  & \cellcolor[HTML]{EFEFEF}23.2 & 2.60 (0.31) & -- \\ \hline
\multicolumn{2}{l}{Improvement (\%)} & 31.8 & 3.5 & - & 6.1 & 1.07 & - \\
\bottomrule
\end{tabular}}
\end{table*}
"""
PANELS = r"""
Model & Cumulative Return & Sharpe & Max. Drawdown \\ \hline
\multicolumn{4}{l}{\textit{AAPL}} \\
B\&H & -5.2\% & -1.29 & -11.9\% \\
Ours & 26.6% & 2.21 & -0.9\% \\
\multicolumn{4}{l}{\textit{AMZN}} \\
B\&H & 17.1\% & 1.53 & -3.8\% \\
Ours & 23.2\% & 2.60 & N/A
"""
MARKDOWN = """Table 1: results.

| Stock | Metric | B&amp;H | **Ours** |
|:--|:--|--:|--:|
| AAPL | Total return (%) ↑ | −5.2 | **26.6** |
| | Sharpe ratio | −1.29 | **2.21**† |
| | Maximum drawdown (%) | 11.9 | _0.9_ |
| AMZN | Total return (%) ↑ | 17.1 | 23.2 |
| | Sharpe ratio | 1.53 | 2.60<sup>a</sup> |
| | Maximum drawdown (%) | 3.8 | — |

† Significant.
"""
BY_TICKER = """;B&H;;;Ours;;
Asset;Cum. return;Sharpe;MDD;Cum. return;Sharpe;MDD
AAPL;-5,2 %;-1,29;11,9 %;26,6 %;2,21;0,9 %
AMZN;17,1 %;1,53;3,8 %;23,2 %;2,60;
"""


def values(source, spelling=None):
    return {
        table.part: {row: {m: table.figure(row, m).value for m in cells} for row, cells in table.rows.items()}
        for table in read_printed(source, spelling).tables
    }


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (LONG, "t.csv"),
        (LONG.replace(",", "\t"), "t.txt"),
        (LONG.replace(",", "   "), "t.txt"),
        (GROUPED, "t.tex"),
        (PANELS, "t.txt"),
        (MARKDOWN.replace("\n", "\r\n"), "t.md"),
        (BY_TICKER, "t.csv"),
    ],
    ids=["long", "tabs", "aligned", "grouped columns", "panels", "metrics down", "tickers down"],
)
def test_layouts(tmp_path, text, name):
    assert values(write(tmp_path, text, name)) == FIGURES


def test_pandas_and_workbooks(tmp_path):
    frame = pd.read_csv(write(tmp_path, LONG))
    frame.to_excel(tmp_path / "t.xlsx")
    indexed = frame.set_index(["ticker", "strategy"])
    for source in (frame, indexed, indexed.T, indexed.unstack("ticker"), tmp_path / "t.xlsx"):
        assert values(source) == FIGURES


def test_what_is_ambiguous_is_said_by_an_option(tmp_path):
    path = write(tmp_path, "model,Return,Vol,start,end\nppo,8.5,12.1,2020-01-02,2020-12-31\n")
    with pytest.raises(BadInput, match=r"'12\.1' could be a percentage or a fraction"):
        read_printed(path)
    assert "left out 'Return'" in read_printed(path, Spelling(unit="percent")).reading
    spelling = Spelling(unit="percent", map={"annual_return": "Return"})
    assert values(path, spelling) == {None: {"ppo": {"annual_return": 0.085, "volatility": 0.121}}}
    assert str(read_printed(path, spelling).tables[0].end) == "2020-12-31"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model,sharpe\nppo,1.1\nppo,1.2\n", "sharpe of 'ppo' twice"),
        ("model,sharpe\nppo,1.1\na2c,high\n", "row 'a2c', sharpe: 'high' is not"),
        ("sharpe,calmar\n1.1,1.2\n", "no column names the strategies"),
        ("model,score\nppo,1.1\n", "names a metric"),
        ("", "names a metric"),
        ("sharpe,calmar\nppo,1.1,1.2\na2c,1.0,0.9\n", "'1.2' has no header"),
        ("| sharpe | calmar | beta |\n| ppo | 1.1 | 1.2 | 1.0 |\n", "more or fewer cells"),
        ("model,sharpe\n" + "x,1\n" * 30_000, "more than 50,000 cells"),
    ],
    ids=range(8),
)
def test_faults(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        read_printed(write(tmp_path, text, "t.md" if "|" in text else "t.csv"))


def test_a_drafted_study_registers(tmp_path, capsys):
    table, lab = write(tmp_path, GROUPED, "table1.tex"), ("--lab", tmp_path)
    assert command(capsys, "new", "s", "--start", "curves", "--table", table, *lab)[0] == 0
    for path in (tmp_path / "claims/s").iterdir():
        path.write_text(re.sub('FILL IN[^"]*', "x", path.read_text()), "utf-8")
    code, _, error = command(capsys, "register", "s", *lab)
    assert code == 0, error
    claims = json.loads((tmp_path / "claims/s/claims.json").read_bytes())["claims"]
    assert [(c["strategy"], c["versus"], c["part"], c["printed"]) for c in claims] == [
        ("ours", "b-h", "AAPL", "2.21± 0.10"),
        ("ours", "b-h", "AAPL", "26.6%"),
        ("ours", "b-h", "AMZN", "2.60"),
        ("ours", "b-h", "AMZN", "23.2%"),
    ]


def test_only_rows_that_are_derived_from_others_are_left_out(tmp_path):
    kept = ["PPO", "Improved PPO", "Rank LSTM", "DiffusionTrader", "Change-point"]
    derived = [
        "Improvement rate",
        "Improv.",
        "Improved (%)",
        "Diff. vs PPO",
        "Gain over PPO",
        "Rank",
        "p-value",
    ]
    path = write(tmp_path, "Model,SR\n" + "".join(f"{name},1.5\n" for name in kept + derived))
    assert list(read_printed(path, Spelling(map={"sharpe": 2})).tables[0].rows) == kept


@pytest.mark.parametrize("encoding", ["utf-8", "no-such"])
@pytest.mark.parametrize("name", ["table.md", "table.csv"])
def test_a_wrong_encoding_is_named(tmp_path, name, encoding):
    with pytest.raises(BadInput, match=f"cannot be read as {encoding}.*--encoding"):
        read_printed(write(tmp_path, "Modèle|Sharpe\nA|1.5\n", name, "cp1252"), Spelling(encoding=encoding))
