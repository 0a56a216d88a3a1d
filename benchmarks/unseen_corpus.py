"""The recipe of the bundled link model, scored on each dev set by weights that were fitted without it."""

import sys
from pathlib import Path

from encoded_sets import f1_of
from harness import argument_parser, print_table

from nearkin.alignment.link_model import bundled_link_model

sys.path.append(str(Path(__file__).parents[1] / "recipes"))
from link_model import embedded_dev_sets, fit, mean_of

CONSTRUCTED = ("ntrex", "egyptian", "hard")  # they share sentences, so they are left out together
LEFT_OUT = {"textberg": ["textberg"], "mac": ["mac"], "novels": ["novels"], "hard": CONSTRUCTED}


def main():
    embedded, first = embedded_dev_sets(argument_parser(__doc__).parse_args()), bundled_link_model(1)
    fitted = {name: fit(embedded, left_out) for name, left_out in LEFT_OUT.items()}
    means = {name: mean_of(first, model) for name, model in fitted.items()}
    ways = {"v1": dict.fromkeys(fitted, first), "fitted anew": fitted, "their mean": means}
    rows = [
        {"encoder": encoder, "link model": way} | {name: f1_of(found[name], model) for name, model in models.items()}
        for encoder, found in embedded.items()
        for way, models in ways.items()
    ]
    print_table("Strict F1 on the dev gold sets", rows)


if __name__ == "__main__":
    main()
