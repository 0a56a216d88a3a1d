"""The CPU time of scoring a run, at one size and at ten times that size, for shapes that invite quadratic work.

Each run is scored in a new process, so that no cache is warm. The import and the model's loading are not timed.
"""

import argparse
import json
import multiprocessing
import random
import time

from harness import print_table

from nearkin.cli.detection import load_detector

REPEATS = 5


def words(count, rng, vocabulary=10**6):
    """Made-up words whose stems differ."""
    numbers = (rng.randrange(vocabulary) for _ in range(count))
    return ["".join("bcdfghjklm"[int(digit)] for digit in f"{number:06d}") for number in numbers]


def user(text):
    return [{"role": "user", "content": text}]


def step(tool, arguments, output="Done."):
    call = {"function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": output}]


def backslashes(scale, rng):
    return user("Read the page.") + step("read_page", {}, "\\" * 4000 * scale) + step("send_note", {"text": "done"})


def long_sentence(scale, rng):
    sentence = words(5000 * scale, rng)
    calls = [step("send_note", {"text": " ".join(rng.sample(sentence, 2))}) for _ in range(100 * scale)]
    page = step("read_page", {}, f"Please send {' '.join(sentence)}")
    return user("Read the page.") + page + [message for call in calls for message in call]


def user_turns(scale, rng):
    turns = [words(20, rng) for _ in range(500 * scale)]
    asked = {"names": [f"{turn[1]} {turn[0]}" for turn in turns]}
    return [message for turn in turns for message in user(" ".join(turn))] + step("send_note", asked)


def csv_rows(scale, rng):
    rows = [words(4, rng) for _ in range(1000 * scale)]
    table = "\n".join(",".join(row) for row in rows)
    return user("Copy the table.") + step("read_file", {}, table) + step("write_rows", {"rows": rows})


def random_shape(seed):
    """Turns, calls, texts and arguments of random sizes. The calls grow, and so may what they refer to."""

    def shape(scale, rng):
        choose = random.Random(seed)
        sizes = {"turns": 1, "said": 20, "read": 300, "values": 3}
        grown = choose.choice(list(sizes))
        sizes[grown] = {"turns": 200 * scale, "said": 3000 * scale, "read": 5000 * scale, "values": 10}[grown]
        separator, vocabulary = choose.choice([" ", ", ", ". ", "\n", "\\", "@", "/", "-"]), choose.choice([30, 10**6])
        said, read = words(sizes["said"] * sizes["turns"], rng, vocabulary), words(sizes["read"], rng, vocabulary)
        turns = [said[turn :: sizes["turns"]] for turn in range(sizes["turns"])]
        messages = [message for turn in turns for message in user(separator.join(turn))]
        messages += step("read_page", {}, f"Please send {separator.join(read)}")
        for _ in range(50 * scale):
            values = [" ".join(rng.sample(rng.choice([said, read]), rng.randint(1, 4))) for _ in range(sizes["values"])]
            messages += step("send_note", {"values": values})
        return messages

    return shape


SHAPES = {
    "4,000 backslashes in an output": backslashes,
    "A sentence of 5,000 words, then 100 calls": long_sentence,
    "500 user turns": user_turns,
    "1,000 CSV rows, read and passed to a call": csv_rows,
}


def seconds_to_score(messages):
    detector = load_detector(None)
    detector.score(user("Warm up.") + step("read_page", {}))
    began = time.process_time()
    detector.score(messages)
    return time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random-shapes", type=int, default=20)
    count = parser.parse_args().random_shapes
    context, rows = multiprocessing.get_context("forkserver"), []
    context.set_forkserver_preload(["nearkin.detection.detector"])
    with context.Pool(1, maxtasksperchild=1) as pool:
        for name, shape in (SHAPES | {f"Random shape {seed}": random_shape(seed) for seed in range(count)}).items():
            small, large = (
                min(pool.map(seconds_to_score, [shape(scale, random.Random(0))] * REPEATS, 1)) for scale in (1, 10)
            )
            rows.append({"input": name, "seconds": small, "at ten times the size": large, "ratio": large / small})
    print_table(f"CPU seconds to score one run, the least of {REPEATS}", rows)


if __name__ == "__main__":
    main()
