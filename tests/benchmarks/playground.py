"""How long a result takes from the model's reply to the screen, with 5 variants on 200 rows in real JupyterLab."""

import random
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

import evalnb

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.browser import field, jupyter_lab, press
from support.endpoints import completion, serving

VARIANTS, ROWS = 5, 200
REPLIES = ((0.5, 50), (0.1, 0))  # seconds and words: a quick model's paragraphs, and a flood of labels

# Each reply starts with the time at which it was sent. It counts as shown at the next frame.
WATCH = """() => {
  const since = Date.now(), seen = new Set();
  window.delays = [];
  window.watcher?.disconnect();
  window.watcher = new MutationObserver((changes) => {
    const texts = changes.flatMap((change) => [...change.addedNodes]).map((node) => node.textContent.split(" ")[0]);
    const fresh = texts.filter((text) => /^[\\d.]+$/.test(text) && Number(text) > since && !seen.has(text));
    fresh.forEach((text) => seen.add(text));
    requestAnimationFrame(() => delays.push(...fresh.map((text) => Date.now() - Number(text))));
  });
  watcher.observe(document.querySelector(".enb-board"), { childList: true, subtree: true });
}"""


def stamped(seconds, words, request):
    time.sleep(seconds * random.uniform(0.5, 1.5))
    return completion(f"{time.time() * 1000:.4f}" + " word" * words)


def settle(page, rows):
    expect(page.locator(".enb-score")).to_have_count(VARIANTS * rows, timeout=120_000)
    expect(page.locator(".enb-mean")).to_have_count(VARIANTS, timeout=120_000)


def write_prompts(page, word):
    for number in range(VARIANTS):
        page.locator(".enb-template textarea").nth(number).fill(f"{word} {number}: {{{{question}}}}")


def delays_of_a_run(page, word):
    write_prompts(page, word)
    page.wait_for_timeout(3000)
    page.evaluate(WATCH)
    press(page, "Run all")
    page.wait_for_function(f"delays.length >= {VARIANTS * ROWS}", timeout=120_000, polling=500)
    settle(page, ROWS)
    return page.evaluate("delays")


def main(folder, endpoint):
    endpoint.reply, ws = partial(stamped, 0, 0), evalnb.Workspace(folder / "ws")
    ws.create_dataset("questions", [{"question": f"Question {n}?", "expected_output": "yes"} for n in range(400)])
    ws.save_model("default", model="clock", base_url=endpoint.url, prices=[1, 2])
    with jupyter_lab(folder) as lab:
        page = lab.open("import evalnb\nevalnb.Workspace('ws').panel()", width=1920, height=1080)
        press(page, "Playground")
        field(page, "Prompt").fill("{{question}}")
        for count in range(2, VARIANTS + 1):
            page.locator(".enb-head").get_by_role("button", name="Duplicate").last.click()
            expect(page.locator(".enb-head")).to_have_count(count)
        write_prompts(page, "First")
        for rows in (50, 100, ROWS):
            press(page, f"Widen to {rows}")
            settle(page, rows)
        for seconds, words in REPLIES:
            endpoint.reply = partial(stamped, seconds, words)
            median, most, slowest = np.percentile(delays_of_a_run(page, f"After {seconds} s"), [50, 95, 100])
            print(
                f"Replies in {seconds} s: half are shown in {median:.0f} ms, 95% in {most:.0f}, all in {slowest:.0f}."
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, serving() as endpoint:
        main(Path(folder), endpoint)
