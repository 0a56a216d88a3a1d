"""Correlations between cosines and labels. Constant values have a correlation of 0 here, where libraries give NaN."""

import numpy as np
import torch
from scipy.stats import rankdata
from torchmetrics.functional import pearson_corrcoef


def pearson(first: np.ndarray, second: np.ndarray) -> float:
    if not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(pearson_corrcoef(*(torch.tensor(each, dtype=torch.float64) for each in (first, second))))


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    # torchmetrics' own sums tied ranks in 32 bits, which overflows on 60,000 pairs with labels of 0 and 1.
    return pearson(rankdata(first), rankdata(second))
