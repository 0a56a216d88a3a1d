"""An encoder of your own: the mean of a vector for each word."""

import zlib

import torch
from safetensors.torch import load_file, save_file
from torch import nn


class HashedWords(nn.Module):
    def __init__(self, buckets=20_000, size=64):
        super().__init__()
        self.table = nn.EmbeddingBag(buckets, size)

    def forward(self, texts):
        buckets, device = self.table.num_embeddings, self.table.weight.device
        ids = [[zlib.crc32(word.encode()) % buckets for word in text.lower().split()] for text in texts]
        starts = torch.tensor([0, *map(len, ids[:-1])]).cumsum(0)
        return self.table(torch.tensor([each for text in ids for each in text]).to(device), starts.to(device))

    def save(self, folder):
        save_file(self.state_dict(), folder / "model.safetensors")

    @classmethod
    def load(cls, folder):
        weights = load_file(folder / "model.safetensors")
        encoder = cls(*weights["table.weight"].shape)
        encoder.load_state_dict(weights)
        return encoder
