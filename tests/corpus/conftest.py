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
