"""Chat with SmolLM2. Each line of input is a turn, and the answer is printed as it comes.

python examples/chat.py smollm2/model.onnx smollm2/tokenizer.json
"""

import argparse
import sys
from collections.abc import Iterator

import infer
import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

LONGEST_ANSWER = 400


def next_token(context: infer.Context, tokens: list[int]) -> int:
    """Add the tokens to the cache, and pick the likeliest one to follow them."""
    past = context.state_length()
    inputs = {
        "input_ids": [tokens],
        "position_ids": np.arange(past, past + len(tokens))[None],
        "attention_mask": np.ones((1, past + len(tokens)), np.int64),
    }
    return int(context.run(inputs, last_position=["logits"])["logits"].argmax())


def answer(context: infer.Context, tokenizer: Tokenizer, question: str) -> Iterator[str]:
    # The cache holds the earlier turns, all but the mark that ends the last of them.
    opening = "" if context.state_length() else "<|im_start|>system\nYou are a helpful assistant."
    prompt = f"{opening}<|im_end|>\n<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
    token = next_token(context, tokenizer.encode(prompt).ids)
    text = DecodeStream(skip_special_tokens=True)
    for _ in range(LONGEST_ANSWER):
        if token == tokenizer.token_to_id("<|im_end|>"):
            break
        yield text.step(tokenizer, token) or ""
        token = next_token(context, [token])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("tokenizer")
    args = parser.parse_args()
    tokenizer = Tokenizer.from_file(args.tokenizer)
    context = infer.Context(infer.Model(args.model))
    context.keep_state()
    print("> ", end="", flush=True)
    for line in sys.stdin:
        for piece in answer(context, tokenizer, line.strip()):
            print(piece, end="", flush=True)
        print("\n> ", end="", flush=True)


if __name__ == "__main__":
    main()
