"""VS Code's chat, in code-server and Chromium without a GPU. A time ends after a frame is drawn."""

from playwright.sync_api import expect

from benchmarks.chat.bench import PAGES, Bench, Rows, timed
from tests.support.endpoint import MODEL
from tests.support.neovim import server_command
from tests.support.vscode import Chat, vscode

# The page notes the times itself, since asking it takes longer than what is measured.
WATCH = """(log) => {
  const drawn = () => new Promise((done) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => done(Date.now());
    port2.postMessage(0);
  });
  const seen = new Map();
  const entry = (word) => seen.get(word) ?? seen.set(word, Promise.withResolvers()).get(word);
  window.shownAt = (word) => entry(word).promise;
  new MutationObserver(() => {
    const word = log.lastElementChild.textContent.match(/word\\d+x/g)?.at(-1);
    if (word) drawn().then(entry(word).resolve);
  }).observe(log, { childList: true, characterData: true, subtree: true });
  addEventListener("keydown", ({ timeStamp }) => {
    const frame = new Promise(requestAnimationFrame).then(drawn);
    window.keyTook = frame.then(() => performance.now() - timeStamp);
  }, true);
  window.pageUp = async () => {
    const began = performance.now();
    const viewport = document.querySelector(".viewport");
    viewport.scrollTop -= viewport.clientHeight;
    await new Promise(requestAnimationFrame).then(drawn);
    return performance.now() - began;
  };
}"""


def measure(bench: Bench) -> Rows:
    settings = {
        "stepstack.serverPath": server_command()[0],
        "stepstack.baseUrl": bench.endpoint.url,
        "stepstack.model": MODEL,
    }
    with vscode(bench.folder.parent / "vscode", bench.folder, settings=settings) as window:
        expect(window.status).to_be_visible()
        window.palette("Stepstack: Open the Chat")
        chat = Chat(window)
        chat.frame.get_by_role("button", name="Why is total").click()
        yield "opening it", [timed(chat.log.get_by_text(bench.last_words).wait_for)]
        expect(chat.log.locator(".item").first).to_contain_text("Why is total")
        page = chat.log.element_handle()
        page.evaluate(WATCH)

        def press(number: int) -> float:
            window.keyboard.press("a" if number % 7 else "Space")
            return float(page.evaluate("() => window.keyTook"))

        chat.say("Tell me more")
        yield "a token", bench.tokens(lambda w: page.evaluate("(_, w) => shownAt(w)", w) / 1000)
        yield "a key", bench.keys(press)
        expect(chat.button("Stop")).to_be_hidden()
        yield "a page up", [page.evaluate("() => pageUp()") for _ in range(PAGES)]
