import os
import random

import pytest


@pytest.fixture
def put(tmp_path, monkeypatch):
    """Write a file in a scratch working folder, and return its relative path."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def mutations():
    """Damaged copies of some bytes. FUZZ_ROUNDS makes a longer run."""

    def mutate(content):
        rng = random.Random(8)
        for _ in range(int(os.environ.get("FUZZ_ROUNDS", 150))):
            copy = bytearray(content)
            for _ in range(rng.randint(1, 3)):
                at, other = rng.randrange(len(copy) + 1), rng.randrange(len(content))
                size = rng.choice([0, 1, 1, 4, 30])
                noise = [rng.randbytes(size), content[other : other + size], b"9" * size]
                copy[at : at + rng.choice([size, size, 0, 2])] = rng.choice(noise)
            yield bytes(copy)

    return mutate
