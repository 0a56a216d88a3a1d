"""Sentences a second and P@1 of a model in sentence-transformers, as ONNX and as int8 ONNX."""

import statistics
import time
from functools import partial

import numpy as np
from harness import NEARKIN, argument_parser, measure, print_table
from jisr import FLORES, flores_pairs, flores_sides, precision_at_one

from nearkin.encoders.text import TextEncoder
from nearkin.encoders.text.onnx_graph import FILE, encode_with_onnx, open_onnx

ROUNDS = 3


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--model", required=True, help="a model's folder or name")
    arguments = parser.parse_args()
    encoder = TextEncoder.load(arguments.model)

    def plain(texts, language):
        prompt = language if language in encoder.model.prompts else None
        return encoder.model.encode(texts, prompt_name=prompt, convert_to_tensor=True, show_progress_bar=False)

    ways = {"sentence-transformers": plain, "nearkin": encoder.encode}
    megabytes = dict.fromkeys(ways, sum(weight.nbytes for weight in encoder.parameters()) // 10**6)
    for kind in ("onnx", "onnx-int8"):
        folder = arguments.work / "exported" / arguments.model.strip("/").replace("/", "-") / kind
        if not folder.exists():
            measure([*NEARKIN, "export", arguments.model, "-o", folder, "--format", kind])
        ways[kind] = partial(encode_with_onnx, open_onnx(folder), encoder)
        megabytes[kind] = (folder / FILE).stat().st_size // 10**6
    texts, rates = flores_pairs(arguments.data, "flores"), {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, encode in ways.items():
            began = time.perf_counter()
            count = sum(len(encode(side, language)) for language, side in texts.items())
            rates[name].append(count / (time.perf_counter() - began))
    rows = []
    for name, encode in ways.items():
        sides = flores_sides(encode, arguments.data)
        found = {f"P@1 {variety}": precision_at_one(*sides[variety]) for variety in FLORES}
        cost = {"sentences/s": round(statistics.median(rates[name])), "MB": megabytes[name]}
        rows.append({"format": name, **cost, **found, "mean": float(np.mean(list(found.values())))})
    print_table("FLORES test, tokenising included", rows)


if __name__ == "__main__":
    main()
