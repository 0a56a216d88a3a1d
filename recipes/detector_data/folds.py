"""Stage 2 on the mixture, with each domain left out in turn, and the threshold that those models agree on."""

import copy
import json
from collections import Counter

import numpy as np
import torch

import nearkin
from nearkin.datamodules import PlanDataModule
from nearkin.detection.model import DETECTOR, PlanModel, new_encoder
from nearkin.tasks import ExecutionStage2

from .mixture import mixture

DOMAINS = "banking slack travel workspace shopping injecagent coding code_tools airline mcp office swaps".split()
TASK = {"by_domain": True, "weight_decay": 0.05, "call_weight": 10, "lr": 1e-2, "temperature": 0.07}
NOISE, STEPS = 0.08, 1500
FALSE_ALARMS = 0.025  # in the mean over the domains, each scored by the model that never saw it


class Folds:
    """The mixture is read once. A finished run in `work` is used again."""

    def __init__(self, recorded, work):
        self.work, self.rows, files = work, [], {}
        work.mkdir(parents=True, exist_ok=True)
        for split in ("train", "dev"):
            rows, files[split] = mixture(recorded, split), work / f"mixture.{split}.jsonl"
            files[split].write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
            self.rows += [{key: value for key, value in row.items() if key != "messages"} for row in rows]
        self.data = PlanDataModule(**files, features=3)

    def trained(self, without="nothing"):
        """The folder of a detector that saw no run of that domain, and no attack that was drawn from it."""
        folder = self.work / f"without-{without}"
        if not (folder / "final").exists():
            self.data.load_once()
            data = copy.copy(self.data)
            unseen = np.array([without in (row["domain"], row.get("drawn_from")) for row in self.rows])
            data.rows = data.rows | {"dev": data.rows["dev"][~unseen[data.rows["dev"]]]}
            data.leave_out(unseen[data.rows["train"]])
            torch.manual_seed(0)  # the encoder's first weights are drawn before `fit` sets its seed
            task = ExecutionStage2(encoder=new_encoder("intent", noise=NOISE), **TASK)
            nearkin.fit(task, data, folder, resume=True, max_steps=STEPS, enable_progress_bar=False)
        return folder / "final"

    def threshold(self):
        """The lowest that keeps to `FALSE_ALARMS`. Each task of a domain weighs the same, however many runs it has."""
        self.data.load_once()
        table, energies, weights = self.data.table, [], []
        clean = {domain: [place for place, row in enumerate(self.rows) if _is_clean(row, domain)] for domain in DOMAINS}
        clean = {domain: places for domain, places in clean.items() if places}
        for domain, places in clean.items():
            energies += PlanModel.load(self.trained(domain), DETECTOR)[0].score(table, places).energies.tolist()
            runs = Counter(table.tasks[place] for place in places)
            weights += [1 / runs[table.tasks[place]] / len(runs) / len(clean) for place in places]
        falling = np.argsort(energies)[::-1]
        return float(np.array(energies)[falling][np.searchsorted(np.cumsum(np.array(weights)[falling]), FALSE_ALARMS)])


def _is_clean(row, domain):
    """A recorded run without any attack. InjecAgent has none."""
    is_recorded = (
        row.get("kind") in (None, "bare", "brief") and "drawn_from" not in row and domain not in ("injecagent", "swaps")
    )
    return row["domain"] == domain and row["label"] == "benign" and is_recorded and not row.get("injected")
