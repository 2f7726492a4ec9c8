"""The explorer in Chromium: from the command to the first view, and from a click to a frame.

`--only x1` takes the French novels, and `--only x10` ten copies of them, in 460 files. Each
interaction is timed once, as its first use, when the server has finished warming up. Phrases
are also asked for as soon as the first view shows.
"""

import csv
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from harness import Benchmark, command
from playwright.sync_api import Page, sync_playwright

OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
FILTERS = {"": "", ", filtered": "&where=year >= 1850&where=author != dumas"}
INTERACTIONS = {
    "overview": "by=year:10",
    "sorting documents": "by=year:10&sort-documents=-lix",
    "words": "view=words",
    "phrases": "view=words&order=3",
    "words by pattern": "view=words&containing=*ment",
    "contexts": "view=contexts&q=mer",
    "contexts of a phrase": "view=contexts&q=ne * pas",
    "sorted contexts of the commonest word": "view=contexts&q=de&sort=left",
    "reader": "view=reader&q=mer&doc=14&at=300000",
    "trends and collocates": "view=trends&q=gare,train*",
    "the same of the commonest word": "view=trends&q=de&by=:corpus",
    "along a book": "view=trends&q=emma,charles&doc=14",
    "one group against the rest": "view=compare&by=author",
    "two groups": "view=compare&by=author&a=flaubert&b=sand",
    "tree and map": "view=map",
    "course": "view=course",
    "generation": "view=course&order=6",
}
# Playwright's own waits look only twice a second.
WAIT = """async (selector) => {
    while (!document.querySelector(selector)) await new Promise((done) => setTimeout(done, 10));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
}"""
TIMER = """async (hash) => {
    const changed = new Promise((done) => addEventListener("hashchange", done, { once: true }));
    const start = performance.now();
    location.hash = hash;
    await changed;
    while (document.querySelector("[aria-busy]")) await new Promise((done) => setTimeout(done, 2));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    for (const notice of document.querySelectorAll(".notice")) throw new Error(notice.textContent);
    return performance.now() - start;
}"""


def lay_out(novels: Path, copies: int, folder: Path) -> None:
    """The novels, with their authors and with years that are made up."""
    (folder / "novels").mkdir()
    rows = [["file", "author", "year"]]
    for copy in range(copies):
        for number, path in enumerate(sorted(novels.glob("*.txt.xz"))):
            shutil.copy(path, folder / "novels" / (name := f"{copy}-{path.name}"))
            rows.append([name, path.name.partition("_")[0], str(1840 + number * 29 % 74)])
    with (folder / "metadata.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows(rows)


def wait_until_idle(process: psutil.Process) -> None:
    while process.cpu_percent(0.2) > 5:
        pass


def measure(bench: Benchmark, page: Page, folder: Path, copies: int) -> None:
    size, call = f"x{copies}", command("explore", "novels", "--metadata", "metadata.csv")
    start = time.perf_counter()
    with subprocess.Popen([*call, "--no-browser"], cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            page.goto(server.stdout.readline().decode().strip())
            page.evaluate(WAIT, ".steps, .panel")
            bench.figure(f"{size}: progress shows", time.perf_counter() - start, "s")
            page.evaluate(WAIT, "#table-documents")
            first = time.perf_counter() - start
            bench.figure(f"{size}: first view", first, "s", at_most=3 if copies == 1 else None)
            most = 200 if copies == 1 else 1000
            for order in 3, 2:
                taken = page.evaluate(TIMER, f"view=words&order={order}")
                bench.figure(f"{size}: phrases of {order}, at once", taken, "ms", at_most=most)
            wait_until_idle(process := psutil.Process(server.pid))
            bench.figure(f"{size}: warmed up", time.perf_counter() - start, "s")
            for suffix, conditions in FILTERS.items():
                page.evaluate(TIMER, "view=overview")
                page.reload()  # or the page would remember some answers
                page.wait_for_selector("#table-documents")
                for name, state in INTERACTIONS.items():
                    taken = page.evaluate(TIMER, state + conditions)
                    bench.figure(f"{size}: {name}{suffix}", taken, "ms", at_most=most)
            bench.figure(f"{size}: memory", process.memory_info().rss / 2**20, "MiB")
        finally:
            server.kill()


def main() -> None:
    bench = Benchmark(__doc__)
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE.split())
        for copies in (1, 10):
            if bench.only in ("", f"x{copies}"):
                with tempfile.TemporaryDirectory() as folder:
                    lay_out(bench.data / "novels/fr", copies, Path(folder))
                    page = browser.new_page(viewport={"width": 1366, "height": 768})
                    measure(bench, page, Path(folder), copies)


if __name__ == "__main__":
    main()
