"""The formula of each metric, over observed or resampled days. metrics.py names them."""

import numpy as np

from retest.stats.curves import Curves, Floats, ratio
from retest.stats.days import Days
from retest.stats.regression import hac_regression

CASH_DAY = 1e-9


def _mean_and_sd(daily: Floats, days: Days) -> tuple[Floats, Floats]:
    # Centring first keeps the variance exact when the mean dwarfs the spread.
    centre = daily.mean(axis=1)
    centred = daily - centre[:, None]
    shift, square = np.split(days.mean(np.concatenate([centred, centred**2])), 2, axis=1)
    periods = daily.shape[1]
    return centre + shift, np.sqrt(_spread(square, shift) * ratio(periods, periods - 1))


def _spread(mean_square: Floats, mean: Floats) -> Floats:
    """The variance from two moments; exactly 0 where their difference is only rounding."""
    variance = mean_square - mean**2
    return np.where(variance <= 1e-12 * mean_square, 0.0, variance)


def _undefined(curves: Curves, days: Days) -> Floats:
    return days.mean(curves.returns) * np.nan


def total_growth(curves: Curves, days: Days) -> Floats:
    return days.mean(curves.log_returns) * curves.periods


def annual_growth(curves: Curves, days: Days) -> Floats:
    return days.mean(curves.log_returns) * curves.periods_per_year


def total_return(curves: Curves, days: Days) -> Floats:
    return np.expm1(total_growth(curves, days))


def final_value(curves: Curves, days: Days) -> Floats:
    return np.exp(total_growth(curves, days))


def annual_return(curves: Curves, days: Days) -> Floats:
    return np.expm1(annual_growth(curves, days))


def annual_return_arithmetic(curves: Curves, days: Days) -> Floats:
    return days.mean(curves.returns) * curves.periods_per_year


def _per_root_year(value: Floats, curves: Curves) -> Floats:
    return np.asarray(value * np.sqrt(curves.periods_per_year))


def volatility(curves: Curves, days: Days) -> Floats:
    return _per_root_year(_mean_and_sd(curves.returns, days)[1], curves)


def sharpe_per_period(curves: Curves, days: Days) -> Floats:
    return ratio(*_mean_and_sd(curves.excess, days))


def sharpe(curves: Curves, days: Days) -> Floats:
    return _per_root_year(sharpe_per_period(curves, days), curves)


def sharpe_geometric(curves: Curves, days: Days) -> Floats:
    cash = Curves(np.broadcast_to(curves.risk_free, (1, curves.periods)), curves.periods_per_year)
    return ratio(annual_return(curves, days) - annual_return(cash, days), volatility(curves, days))


def _losses(curves: Curves) -> Floats:
    return np.minimum(curves.returns, 0.0)


def _losing_share(curves: Curves, days: Days) -> Floats:
    return days.mean((curves.returns < 0).astype(float))


def downside_risk(curves: Curves, days: Days) -> Floats:
    return _per_root_year(np.sqrt(days.mean(_losses(curves) ** 2)), curves)


def sortino(curves: Curves, days: Days) -> Floats:
    return ratio(annual_return_arithmetic(curves, days), downside_risk(curves, days))


def sortino_losing_days(curves: Curves, days: Days) -> Floats:
    return np.asarray(sortino(curves, days) * np.sqrt(_losing_share(curves, days)))


def sortino_losing_sd(curves: Curves, days: Days) -> Floats:
    share, losses = _losing_share(curves, days), _losses(curves)
    variance = _spread(ratio(days.mean(losses**2), share), ratio(days.mean(losses), share))
    count = np.round(share * curves.periods)
    risk = _per_root_year(np.sqrt(variance * ratio(count, count - 1)), curves)
    return ratio(annual_return_arithmetic(curves, days), risk)


def max_drawdown(curves: Curves, days: Days) -> Floats:
    return np.expm1(days.deepest_fall(curves.log_returns))


def calmar(curves: Curves, days: Days) -> Floats:
    return ratio(annual_return(curves, days), -max_drawdown(curves, days))


def omega(curves: Curves, days: Days) -> Floats:
    return ratio(days.mean(np.maximum(curves.returns, 0.0)), -days.mean(_losses(curves)))


def tail_ratio(curves: Curves, days: Days) -> Floats:
    def of_rows(returns: Floats) -> Floats:
        return ratio(*np.abs(np.percentile(returns, [95, 5], axis=1)))

    return days.each(of_rows, curves.returns)


def stability(curves: Curves, days: Days) -> Floats:
    time = np.arange(curves.periods) - (curves.periods - 1) / 2

    def of_rows(log_returns: Floats) -> Floats:
        level = log_returns.cumsum(axis=1)
        return ratio(level @ time / curves.periods, level.std(axis=1) * time.std()) ** 2

    return days.each(of_rows, curves.log_returns)


def beta(curves: Curves, days: Days) -> Floats:
    if curves.baseline is None:
        return _undefined(curves, days)
    market = np.atleast_2d(curves.baseline - curves.risk_free)
    market = market - market.mean()
    centre = days.mean(market)
    sd = np.sqrt(_spread(days.mean(market**2), centre))
    covariance = days.mean(curves.excess * market) - days.mean(curves.excess) * centre
    return ratio(ratio(covariance, sd), sd)


def alpha(curves: Curves, days: Days) -> Floats:
    if curves.baseline is None:
        return _undefined(curves, days)
    market = days.mean(np.atleast_2d(curves.baseline - curves.risk_free))
    return (days.mean(curves.excess) - beta(curves, days) * market) * curves.periods_per_year


def alpha_compounded(curves: Curves, days: Days) -> Floats:
    return np.asarray((1 + alpha(curves, days) / curves.periods_per_year) ** curves.periods_per_year - 1)


def alpha_t(curves: Curves, days: Days) -> Floats:
    """Of the observed days only: a t statistic is not itself resampled."""
    if curves.baseline is None:
        return _undefined(curves, days)
    return hac_regression(curves.excess, (curves.baseline - curves.risk_free)[:, None]).t[None, :, 0]


def turnover(curves: Curves, days: Days) -> Floats:
    return _undefined(curves, days) if curves.traded is None else days.mean(curves.traded)


def total_cost(curves: Curves, days: Days) -> Floats:
    if curves.fees is None:
        return _undefined(curves, days)
    opening = np.exp(curves.log_returns.cumsum(axis=1) - curves.log_returns)
    return days.mean(curves.fees * opening) * curves.periods


def is_cash_day(returns: Floats) -> Floats:
    return (np.abs(returns) < CASH_DAY).astype(float)


def cash_days(curves: Curves, days: Days) -> Floats:
    return np.round(days.mean(is_cash_day(curves.returns)) * curves.periods)
