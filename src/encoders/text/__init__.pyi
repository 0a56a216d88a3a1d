from .base import KIND as KIND
from .base import SentenceEncoder as SentenceEncoder
from .encoder import TextEncoder as TextEncoder
from .quick import load_encoder as load_encoder
