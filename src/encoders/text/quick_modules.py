"""Stand-ins for the modules of sentence-transformers, which takes seconds to import.

They print as those do, since a model's printed form is a part of the name of its stored vectors.
"""

from typing import Any

from torch import Tensor, nn

from .bert import Bert
from .forward import FAMILIES

ON_VECTORS = {"module_input_name": "sentence_embedding", "module_output_name": "sentence_embedding"}
ON_TEXT = {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
}
_ACTIVATIONS = {f"{each.__module__}.{each.__name__}": each for each in (nn.Identity, nn.Tanh, nn.ReLU)}


class SentenceTransformer(nn.Sequential):
    truncate_dim = None

    def get_embedding_dimension(self) -> int:
        sized = [module for module in self if isinstance(module, Transformer | Dense)]
        return sized[-1].get_embedding_dimension()


class _Module(nn.Module):
    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__()
        self.settings = settings

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.settings})"


class Transformer(_Module):
    def __init__(self, bert: Bert) -> None:
        super().__init__(ON_TEXT | {"architecture": FAMILIES[bert.config.model_type]})
        self.auto_model = bert

    def get_embedding_dimension(self) -> int:
        return self.auto_model.config.hidden_size


class Pooling(_Module):
    def __init__(self, width: int, mode: str, include_prompt: bool) -> None:
        super().__init__({"embedding_dimension": width, "pooling_mode": mode, "include_prompt": include_prompt})


class Dense(_Module):
    def __init__(self, settings: dict[str, Any], weights: dict[str, Tensor]) -> None:
        known = ("in_features", "out_features", "bias", "activation_function")
        super().__init__({name: settings[name] for name in known} | ON_VECTORS)
        self.linear = nn.Linear(settings["in_features"], settings["out_features"], settings["bias"], device="meta")
        self.activation = _ACTIVATIONS[settings["activation_function"]]()
        self.load_state_dict({name: weight.float() for name, weight in weights.items()}, assign=True)

    def get_embedding_dimension(self) -> int:
        return self.linear.out_features

    def forward(self, features: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"sentence_embedding": self.activation(self.linear(features["sentence_embedding"]))}


class Normalize(_Module):
    def __init__(self) -> None:
        super().__init__(ON_VECTORS)

    def forward(self, features: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"sentence_embedding": nn.functional.normalize(features["sentence_embedding"], dim=1)}
