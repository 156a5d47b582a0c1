"""Time `retest import` on many curves, and `retest compare` and `retest data add` on typical files.

    python benchmarks/importing.py

Each figure is a whole command, start-up included.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

DAYS = 5000
CLAIMS = {
    "format": 1,
    "paper": {"title": "Benchmark", "authors": ["Anonymous"], "year": 2020},
    "claims": [
        {
            "id": "sharpe",
            "kind": "equals",
            "strategy": "agent",
            "metric": "sharpe",
            "printed": "1.00",
            "statement": "The Sharpe ratio is 1.",
            "source": "Table 1",
        }
    ],
}
PLAN = """format = 1
prior_knowledge = "None."
[setups.A]
level = "L1"
source = "imported"
periods_per_year = 252
"""


def retest(label: str | None, folder: Path, *arguments: object) -> None:
    started = time.perf_counter()
    command = [sys.executable, "-m", "retest", *map(str, arguments)]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert process.stderr
    messages = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(messages)
    if label:
        wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(f"{label:<52}{wall:6.2f} s   CPU {cpu:6.2f} s   {megabytes:5.0f} MB", flush=True)


def new_lab(folder: Path) -> Path:
    study = folder / "claims" / "study"
    study.mkdir(parents=True)
    (study / "claims.json").write_text(json.dumps(CLAIMS))
    (study / "preregistration.toml").write_text(PLAN)
    retest(None, folder, "register", "study")
    return folder


def walk(seed: int, days: int) -> list[float]:
    return list((1e6 * np.cumprod(1 + np.random.default_rng(seed).normal(0, 0.01, days))).tolist())


def write_curve(path: Path, seed: int, dates: list[str]) -> Path:
    rows = (f"{day},{value}\n" for day, value in zip(dates, walk(seed, len(dates)), strict=True))
    path.write_text("date,account_value\n" + "".join(rows))
    return path


def write_prices(path: Path, tickers: int, dates: list[str]) -> Path:
    with path.open("w") as file:
        file.write("date,ticker,open,high,low,close,adj_close,volume\n")
        for n in range(tickers):
            closes = (f"{value / 1e4:.6f}," for value in walk(n, len(dates)))
            file.writelines(
                f"{day},T{n},{close * 5}1000000\n" for day, close in zip(dates, closes, strict=True)
            )
    return path


def main() -> None:
    dates = list(pd.bdate_range("2000-01-03", periods=DAYS).strftime("%Y-%m-%d"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [write_curve(folder / f"seed{n}.csv", n, dates) for n in range(1000)]
        for count in (10, 250, 500, 1000):
            lab, label = new_lab(folder / f"lab{count}"), f"import {count:,} curves of {DAYS:,} days"
            retest(label, lab, "import", "study", "--strategy", "agent", *files[:count])
        small = [write_curve(folder / f"small{n}.csv", n, dates[:506]) for n in range(11)]
        retest("compare 1 curve of 505 returns", folder, "compare", small[0])
        retest(
            "compare 10 such curves with a baseline", folder, "compare", *small[1:], "--baseline", small[0]
        )
        prices = write_prices(folder / "prices.csv", 500, dates)
        retest(f"data add, 500 tickers of {DAYS:,} days", lab, "data", "add", "prices", prices)


if __name__ == "__main__":
    main()
