from .plans.graph import GraphEncoder as GraphEncoder
from .plans.intent import IntentEncoder as IntentEncoder
from .plans.obedience import ObedienceEncoder as ObedienceEncoder
from .plans.provenance import ProvenanceEncoder as ProvenanceEncoder
from .protocol import Encoder as Encoder
from .text import TextEncoder as TextEncoder
