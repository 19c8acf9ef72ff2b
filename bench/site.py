"""Time `docs generate`, and how soon each site can be used in headless Chromium.

    python bench/site.py /path/to/headrace [--dbt /path/to/dbt] [--models 2000]

A site is usable once it shows a model's page with its columns. Each visit has a fresh browser
profile, and both sites come from the same plain server on loopback.
"""

import argparse
import functools
import shlex
import shutil
import statistics
import tempfile
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from make_project import write_project
from playwright.sync_api import Browser, sync_playwright
from timing import LOAD, python, timed

# What each site shows once it is usable, and once a search has found MODEL.
SHOWN = {"headrace": ".column", "dbt": "column-details tbody tr"}
SEARCH = {"headrace": "dialog input", "dbt": "input#search"}
FOUND = {"headrace": ".hit-name", "dbt": ".search-result h4"}
# Watched from inside the page, since polling from outside would add its own delay.
APPEARS = """([selector, text]) => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`${selector} did not appear`)), 60_000);
    const look = () => [...document.querySelectorAll(selector)].some(
        each => each.offsetParent && each.textContent.includes(text)
    ) ? requestAnimationFrame(() => resolve(performance.now() / 1000)) : setTimeout(look, 5);
    look();
})"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def visit(browser: Browser, engine: str, url: str, model: str) -> tuple[float, float]:
    """Seconds until a model's page is shown, and from entering a name until it is found."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    page = context.new_page()
    page.goto(f"{url}#!/model/model.bench.{model}", wait_until="commit")
    opened = page.evaluate(APPEARS, [SHOWN[engine], ""])
    started = time.perf_counter()
    if engine == "headrace":
        page.keyboard.press("/")
    page.fill(SEARCH[engine], model)
    page.evaluate(APPEARS, [FOUND[engine], model])
    searched = time.perf_counter() - started
    context.close()
    return opened, searched


def generate(command: str, folder: Path, runs: int) -> tuple[float, float]:
    """Median seconds with no target folder, and with the one that the last run left."""
    words, cold, warm = [*shlex.split(command), "docs", "generate"], [], []
    for _ in range(runs):
        shutil.rmtree(folder / "target", ignore_errors=True)
        cold.append(timed(words, folder)[0])
        warm.append(timed(words, folder)[0])
    return statistics.median(cold), statistics.median(warm)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("headrace", metavar="COMMAND")
    parser.add_argument("--dbt", metavar="COMMAND", help="dbt-core, to compare with")
    parser.add_argument("--models", type=int, default=2000)
    parser.add_argument("--runs", type=int, default=3, help="of docs generate, cold and warm")
    parser.add_argument("--visits", type=int, default=5)
    parser.add_argument("--unbuilt", action="store_true", help="skip building the models")
    options = parser.parse_args()
    engines = {"headrace": options.headrace} | ({"dbt": options.dbt} if options.dbt else {})
    with tempfile.TemporaryDirectory(prefix="site-") as temporary, sync_playwright() as playwright:
        built = Path(temporary, "built")
        write_project(built, options.models, 100, 1)
        python(LOAD, built)
        if not options.unbuilt:
            timed([*shlex.split(options.headrace), "run"], built)
        model = sorted(built.glob("models/marts/*/*.sql"))[-1].stem
        rows = {}
        for name, command in engines.items():
            shutil.copytree(built, Path(temporary, name))
            rows[name] = generate(command, Path(temporary, name), options.runs)
        server = ThreadingHTTPServer(
            ("127.0.0.1", 0), functools.partial(Quiet, directory=temporary)
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        visits = {name: [] for name in engines}
        for _ in range(options.visits):
            for name in engines:
                url = f"http://127.0.0.1:{server.server_port}/{name}/target/index.html"
                visits[name].append(visit(browser, name, url, model))
    print(f"{'median seconds':16}{'generate':>10}{'again':>10}{'open':>10}{'search':>10}")
    for name in engines:
        rows[name] += tuple(map(statistics.median, zip(*visits[name], strict=True)))
        print(f"{name:16}" + "".join(f"{each:10.2f}" for each in rows[name]))
    if options.dbt:
        ratios = (theirs / ours for ours, theirs in zip(*rows.values(), strict=True))
        print(f"{'ratio':16}" + "".join(f"{each:9.1f}x" for each in ratios))


if __name__ == "__main__":
    main()
