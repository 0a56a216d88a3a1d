"""SentenceTransformerTrainer on the batches of a `Job`, with every setting that can make it faster."""

import tempfile
from importlib.util import find_spec

import torch
from datasets import Dataset
from sentence_transformers import SentenceTransformerTrainer, SentenceTransformerTrainingArguments
from sentence_transformers.base.sampler import DefaultBatchSampler
from sentence_transformers.sentence_transformer import losses
from transformers import PrinterCallback, TrainerCallback, modeling_flash_attention_utils

from nearkin.encoders.text.forward import without_cudnn_attention

COLUMNS = ("anchor", "positive", "score")


def train(job, sort=False, unpadded=False, **cached):
    """The time at which each step ended. Pairs that come with a score get the cosine loss, and others InfoNCE.

    Args:
        sort: Order each batch by length. The loss stays the same, and the cached loss's mini-batches get less padding.
        unpadded: Lay the texts end to end, and use FlashAttention's variable-length kernel, which needs CUDA.
        cached: `mini_batch_size` or `mini_batch_num_tokens` of the cached loss. Without either, the plain loss is used.
    """
    ends, encoder, batches = [], job.encoder(), job.batches()
    model = encoder.model
    if sort:
        batches = [sorted(batch, key=lambda pair: -sum(map(len, encoder.tokenizer(pair)))) for batch in batches]
    if unpadded:
        _use_flash_attention(model)

    class Clock(TrainerCallback):
        def on_step_end(self, arguments, state, *_, **__):
            ends.append(job.end_of(state.global_step))

    def in_order(dataset, batch_size, **_):
        return DefaultBatchSampler(range(len(dataset)), batch_size, True)

    data = Dataset.from_list([dict(zip(COLUMNS, pair, strict=False)) for batch in batches for pair in batch])
    loss = losses.CachedMultipleNegativesRankingLoss if cached else losses.MultipleNegativesRankingLoss
    loss = losses.CosineSimilarityLoss if "score" in data.column_names else loss
    with tempfile.TemporaryDirectory() as folder:
        settings = SentenceTransformerTrainingArguments(
            folder,
            per_device_train_batch_size=job.batch,
            max_steps=job.steps,
            batch_sampler=in_order,
            bf16=job.in_bf16,
            use_cpu=job.device == "cpu",
            logging_nan_inf_filter=False,  # it waits for the device at every step
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = SentenceTransformerTrainer(model, settings, data, loss=loss(model, **cached), callbacks=[Clock()])
        trainer.remove_callback(PrinterCallback)
        # nearkin tokenises its corpus before the first step, so the peer's batches are tokenised ahead too.
        tokenised = iter([model.preprocess([pair[side] for pair in batch]) for batch in batches for side in (0, 1)])
        trainer.data_collator.preprocess_fn = lambda *_, **__: next(tokenised)
        with without_cudnn_attention():  # as nearkin does
            trainer.train()
    return ends


def _use_flash_attention(model):
    """Without the flash-attn package, the peer gets PyTorch's own build of the same FlashAttention-2 kernel."""

    def variable_length(
        q, k, v, cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k, dropout_p=0.0, softmax_scale=None, causal=False
    ):
        lengths = cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k
        return torch.ops.aten._flash_attention_forward(
            q, k, v, *lengths, dropout_p, causal, False, scale=softmax_scale
        )[0]

    if find_spec("flash_attn") is None:
        library = modeling_flash_attention_utils
        library._lazy_imports = lambda *_, **__: (None, variable_length, None, library._pad_input, library._unpad_input)
    model[0].auto_model.config._attn_implementation = "flash_attention_2"
    model[0].unpad_inputs = True
    if not model[0].can_flatten_inputs:
        raise RuntimeError("sentence-transformers did not take its unpadded path.")
