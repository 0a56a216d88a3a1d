from .filtering import Judgement as Judgement
from .filtering import PairFilter as PairFilter
from .mining import mine as mine
from .reading import read_sentences as read_sentences
