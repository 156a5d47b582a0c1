"""Long-only, fully invested portfolios from returns of days × assets."""

import numpy as np

from retest.market.types import Floats

# Keeps a singular covariance solvable, relative to the mean variance.
_RIDGE = 1e-10


def minimum_variance(returns: Floats, shrinkage: float) -> Floats:
    covariance = np.atleast_2d(np.cov(returns, rowvar=False))
    shrunk = (1 - shrinkage) * covariance + shrinkage * np.diag(covariance.diagonal())
    return best_on_simplex(shrunk, np.zeros(len(shrunk)))


def mean_variance(returns: Floats, risk_aversion: float) -> Floats:
    from sklearn.covariance import ledoit_wolf

    return best_on_simplex(risk_aversion * ledoit_wolf(returns)[0], returns.mean(axis=0))


def best_on_simplex(risk: Floats, gain: Floats) -> Floats:
    """The weights w ≥ 0 with sum 1 that minimise ½ w'·risk·w − gain'·w.

    With risk = LL' and t = L⁻¹·gain, that is the point of the convex hull of the columns of L' − t that is
    nearest the origin. Non-negative least squares finds it exactly, up to scale (Lawson and Hanson's
    least-distance problem).
    """
    from scipy.optimize import nnls

    size, unit = len(gain), risk.diagonal().mean()
    lower = np.linalg.cholesky(risk / unit + _RIDGE * np.eye(size))
    # A gain that all assets share changes nothing, and would cost precision.
    points = lower.T - np.linalg.solve(lower, (gain - gain.max()) / unit)[:, None]
    points /= np.linalg.norm(points, axis=0).min() or 1
    amounts = nnls(np.vstack([points, np.ones(size)]), np.r_[np.zeros(size), 1], maxiter=50 * size)[0]
    return np.asarray(amounts / amounts.sum())
