"""Correlations between cosines and labels. Constant values have a correlation of 0 here, where libraries give NaN."""

import numpy as np
from scipy.stats import rankdata


def pearson(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    return pearson(rankdata(first), rankdata(second))
