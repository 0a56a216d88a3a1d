"""Losses: tensors in, an fp32 scalar out. `contract.py` says how a loss declares its input."""

from .adversarial_info_nce import AdversarialInfoNCE
from .combined import Combined
from .contract import LabelledPairs, LabelMatrix, Pairs, Triplets, apply_loss
from .contrastive import ContrastiveLoss
from .cosent import CoSENTLoss
from .cosine import CosineLoss
from .info_nce import SymmetricInfoNCE
from .matryoshka import Matryoshka
from .pearson import PearsonLoss
from .token_match import TokenMatchLoss
from .triplet import TripletLoss
from .vicreg import VICReg

__all__ = [
    "AdversarialInfoNCE",
    "CoSENTLoss",
    "Combined",
    "ContrastiveLoss",
    "CosineLoss",
    "LabelMatrix",
    "LabelledPairs",
    "Matryoshka",
    "Pairs",
    "PearsonLoss",
    "SymmetricInfoNCE",
    "TokenMatchLoss",
    "TripletLoss",
    "Triplets",
    "VICReg",
    "apply_loss",
]
