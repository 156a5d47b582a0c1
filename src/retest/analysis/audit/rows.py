"""Checks within one row. A check is made when the row prints the figure that it is about."""

from math import exp, log

from retest.analysis.audit.findings import FigureCheck, in_years
from retest.analysis.audit.spans import Range, divide, over
from retest.analysis.audit.tables import AuditedRow, AuditedTable
from retest.records.audit import AuditFinding
from retest.stats.metrics import METRICS

# The annual return may count calendar years where the Sharpe ratio counts periods.
YEAR_SLACK = 0.05
# Used for the small-sample slack when the table does not say how many periods it has.
FEW_PERIODS = 12


def check_row(table: AuditedTable, row: AuditedRow) -> list[AuditFinding]:
    """A finding for each figure that the row's other figures bound."""
    checks = (_annual_return, _final_value, _calmar, _sortino, _sharpe, _drawdown)
    return [finding for check in checks if (finding := check(table, row))]


def _about(table: AuditedTable, row: AuditedRow, metric: str, name: str, check: str) -> FigureCheck:
    return FigureCheck(table.source, row.name, check, name, row.figures[metric])


def _lacking(row: AuditedRow, *metrics: str) -> str:
    return "the row has no " + " or ".join(METRICS[name].label for name in metrics if name not in row.figures)


def _compounded(table: AuditedTable, row: AuditedRow) -> Range | None:
    return over(lambda growth, years: max(growth, 0) ** (1 / years) - 1, row.growth, table.years)


def _yearly_return(table: AuditedTable, row: AuditedRow) -> tuple[Range | None, str]:
    """The annual return, as printed or else from the total, and the words for it."""
    if "annual_return" in row.figures:
        return row.span("annual_return"), f"an annual return of {row.text('annual_return')}"
    annual = _compounded(table, row)
    return annual, row.growth_words if annual else ""


def _annual_return(table: AuditedTable, row: AuditedRow) -> AuditFinding | None:
    if "annual_return" not in row.figures:
        return None
    check = _about(table, row, "annual_return", "annual return", "annual-return")
    if row.growth is None:
        money = "final_value" in row.figures
        return check.cannot_assess(
            "the table gives no starting capital" if money else "the row has no total return or final value"
        )
    if table.years is None:
        return check.cannot_assess("the table gives no window")
    return check.against(_compounded(table, row), f"{row.growth_words} over {in_years(table.years)}")


def _final_value(table: AuditedTable, row: AuditedRow) -> AuditFinding | None:
    if not {"total_return", "final_value"} <= row.figures.keys():
        return None
    check = _about(table, row, "total_return", "total return", "final-value")
    if row.multiple is None:
        return check.cannot_assess("the table gives no starting capital for its final value")
    implied = over(lambda multiple: multiple - 1, row.multiple)
    return check.against(implied, f"a final value of {row.text('final_value')}")


def _calmar(table: AuditedTable, row: AuditedRow) -> AuditFinding | None:
    if "calmar" not in row.figures:
        return None
    check = _about(table, row, "calmar", "Calmar ratio", "calmar")
    (annual, words), drawdown = _yearly_return(table, row), row.span("max_drawdown")
    if annual is None or drawdown is None:
        return check.cannot_assess(_lacking(row, "annual_return" if annual is None else "max_drawdown"))
    return check.against(
        divide(annual, drawdown.size()), f"{words} with a drawdown of {row.text('max_drawdown')}"
    )


def _sortino(table: AuditedTable, row: AuditedRow) -> AuditFinding | None:
    """Sharpe × volatility and Sortino × downside risk are both the mean return, less at most the rate."""
    if "sortino" not in row.figures:
        return None
    check = _about(table, row, "sortino", "Sortino ratio", "sortino")
    if not {"sharpe", "volatility", "downside_risk"} <= row.figures.keys():
        return check.cannot_assess(_lacking(row, "sharpe", "volatility", "downside_risk"))
    # One deviation may divide by n and the other by n − 1.
    slack = 1 / (table.printed.periods or FEW_PERIODS)
    mean = over(
        lambda sharpe, volatility, scale, rate: sharpe * volatility * scale + rate,
        row.span("sharpe"),
        row.span("volatility"),
        Range(1 - slack, 1 + slack),
        table.risk_free,
    )
    grounds = (
        f"a Sharpe ratio of {row.text('sharpe')} with volatility {row.text('volatility')} "
        f"and downside risk {row.text('downside_risk')}"
    )
    return check.against(divide(mean, row.span("downside_risk")), grounds, _rate_note(table))


def _sharpe(table: AuditedTable, row: AuditedRow) -> AuditFinding | None:
    annual, words = _yearly_return(table, row)
    if "sharpe" not in row.figures:
        return None
    check = _about(table, row, "sharpe", "Sharpe ratio", "sharpe")
    volatility = row.span("volatility")
    if annual and not volatility and Range.of(check.figure).high < 0 and annual.low > table.risk_free.high:
        sentence = f"The Sharpe ratio of {check.figure.text} is negative, which does not fit {words}."
        return check.finding("inconsistent", None, sentence)
    mean, note = row.span("annual_return_arithmetic"), _rate_note(table)
    if annual and volatility:
        mean = _mean_return(table, annual, volatility)
        note += " (an approximation, allowing up to twice the usual volatility drag)"
    elif mean and volatility:
        words = f"a mean return of {row.text('annual_return_arithmetic')}"
    elif annual is None and row.growth:
        return check.cannot_assess("the table gives no window")
    else:
        return check.cannot_assess(_lacking(row, "annual_return" if annual is None else "volatility"))
    excess = over(lambda mean, rate: mean - rate, mean, table.risk_free)
    grounds = f"{words} with volatility {row.text('volatility')}"
    return check.against(divide(excess, volatility), grounds, note)


def _mean_return(table: AuditedTable, annual: Range, volatility: Range) -> Range | None:
    """What a Sharpe ratio may have on top: the mean log return, the mean return or the annual return.

    The mean return is at least the mean log return. It exceeds it by about half the mean square, and
    by no more than all of it unless one period loses over 68%.
    """
    growth = over(lambda rate, scale: log(1 + rate) * scale, annual, Range(1 - YEAR_SLACK, 1 + YEAR_SLACK))
    if growth is None:
        return None
    variance = volatility.high**2
    largest = growth.size().high + variance
    drag = variance + largest * largest / (table.printed.periods_per_year or FEW_PERIODS)
    return Range(growth.low, max(growth.high + drag, annual.high))


def _rate_note(table: AuditedTable) -> str:
    low, high = table.risk_free
    return f" at a risk-free rate of {low * 100:g}% to {high * 100:g}%" if low < high else ""


def _drawdown(table: AuditedTable, row: AuditedRow) -> AuditFinding | None:
    """A strategy that ends below its start has fallen at least that far."""
    growth = row.growth or over(
        lambda annual, years: exp(log(1 + annual) * years), row.span("annual_return"), table.years
    )
    if "max_drawdown" not in row.figures or growth is None or growth.high >= 1:
        return None
    check = _about(table, row, "max_drawdown", "drawdown", "drawdown")
    grounds = row.growth_words if row.growth else _yearly_return(table, row)[1]
    return check.against(Range(min(-1.0, growth.low - 1, check.figure.value), growth.high - 1), grounds)
