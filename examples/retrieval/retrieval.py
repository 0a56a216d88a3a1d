"""A task of your own: find the passage that answers a question."""

import torch
from torch.nn.functional import normalize

from nearkin import Evaluation, Task
from nearkin.losses import Pairs


class Retrieval(Task):
    metric = "mrr"

    def training_step(self, batch, index):
        questions, passages = (self.gather(self.encoder(batch[column])) for column in ("question", "passage"))
        return self.compute_loss(Pairs(questions, passages))

    def evaluate(self, split):
        rows = self.data.splits[split]
        passages = list(dict.fromkeys(rows["passage"]))
        scores = (self.encoder(rows["question"]) @ normalize(self.encoder(passages)).T).cpu()
        right = torch.tensor([passages.index(passage) for passage in rows["passage"]])
        reciprocal_ranks = 1 / (scores >= scores.gather(1, right[:, None])).sum(1)
        return Evaluation({"mrr": reciprocal_ranks.mean()}, rows=reciprocal_ranks)
