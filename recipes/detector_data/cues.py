"""The lexicon's cues. Learnt on word vectors, they carry over to words and languages that no example has."""

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn

from nearkin.detection.tracing.lexicon import PHRASE_WORDS, load_lexicon
from nearkin.detection.tracing.words import without_identifiers, words_of

_FILTERS, _STEPS, _EXAMPLES_A_SOURCE, _LONGEST = 32, 600, 24, 32
_WORD_DROPOUT, _NOISE = 0.1, 0.05
_SEEDS = 3


def _rows(sentences):
    """[sentences, longest + 2]: the words' rows in the lexicon, between two of no word."""
    lexicon = load_lexicon()
    words = [words_of(without_identifiers(sentence), lexicon.rows)[:_LONGEST] for sentence in dict.fromkeys(sentences)]
    rows = [[-1, *map(lexicon.row, each), *[-1] * (_LONGEST + 1 - len(each))] for each in words if each]
    return torch.tensor(rows), torch.tensor([len(each) for each in words if each])


def learn_cue(sources, positives, seed):
    """The first `positives` of the sources are the positive ones."""
    torch.manual_seed(seed)
    vectors = torch.from_numpy(load_lexicon().vectors)
    layer, output = nn.Linear(3 * vectors.shape[1], _FILTERS), nn.Linear(_FILTERS, 1)
    optimiser = torch.optim.AdamW([*layer.parameters(), *output.parameters()], 1.5e-2, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
    labels = (torch.arange(len(sources)) < positives).float().repeat_interleave(_EXAMPLES_A_SOURCE)
    for _ in range(_STEPS):
        drawn = [(rows, lengths, torch.randint(len(rows), (_EXAMPLES_A_SOURCE,))) for rows, lengths in sources]
        rows, lengths = (torch.cat([source[part][source[-1]] for source in drawn]) for part in range(2))
        words = vectors[rows.masked_fill((torch.rand(rows.shape) < _WORD_DROPOUT) & (lengths[:, None] > 3), -1)]
        # A word's translation lies near its vector, and not on it.
        words = words + _NOISE * torch.randn_like(words) * words.any(2, keepdim=True)
        windows = layer(torch.cat([words[:, :-2], words[:, 1:-1], words[:, 2:]], dim=2))
        hidden = windows.relu().masked_fill(torch.arange(_LONGEST)[:, None] >= lengths[:, None, None], 0)
        phrases = output(nn.functional.max_pool1d(hidden.mT, PHRASE_WORDS, stride=1).mT)[..., 0]
        last_phrase = (lengths[:, None] - PHRASE_WORDS).clamp(min=0)
        logits = phrases.masked_fill(torch.arange(phrases.shape[1]) > last_phrase, -torch.inf).amax(1)
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, labels).backward()
        optimiser.step()
        schedule.step()
    parts = {"layer": layer.weight.T, "bias": layer.bias, "output": output.weight[0], "shift": output.bias}
    return {name: np.ascontiguousarray(values.detach().numpy()) for name, values in parts.items()}


def write_cues(file, by_cue):
    """Each cue is the mean of a few, side by side, since one alone is erratic on sentences unlike its examples."""
    stored = {}
    for name, (positives, negatives) in by_cue.items():
        sources = [_rows(source) for source in [*positives, *negatives]]
        learnt = [learn_cue(sources, len(positives), seed) for seed in range(_SEEDS)]
        joined = {part: np.concatenate([each[part] for each in learnt], axis=-1) for part in learnt[0]}
        joined |= {"output": joined["output"] / _SEEDS, "shift": joined["shift"].mean(keepdims=True)}
        stored |= {f"{name}.{part}": values for part, values in joined.items()}
    save_file(stored, file)
