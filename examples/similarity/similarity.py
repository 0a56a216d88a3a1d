"""A task of your own with numeric labels: the cosine of two texts should follow their score."""

import numpy as np
import torch
from scipy.stats import spearmanr

from nearkin import Evaluation, Task
from nearkin.losses import LabelledPairs

COLUMNS = ("sentence1", "sentence2")


class Similarity(Task):
    metric = "spearman"
    chance_level = 0.0

    def training_step(self, batch, index):
        # Naming its column gives each text that column's prompt, if encoder.prompts has one.
        first, second = (self.gather(self.encoder(batch[column], column)) for column in COLUMNS)
        scores = self.gather(torch.tensor(batch["score"], dtype=torch.float32, device=self.device))
        return self.compute_loss(LabelledPairs.of(first, second, scores))

    def evaluate(self, split):
        table = self.data.splits[split]
        cosines = torch.cosine_similarity(*(self.encoder.encode(table[column], column) for column in COLUMNS))
        rows = np.column_stack([cosines, table["score"]])
        return Evaluation({"spearman": self.statistic(rows)}, rows=rows)

    def statistic(self, rows):
        return spearmanr(rows).statistic
