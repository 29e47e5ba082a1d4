"""A real Chromium or Firefox, driven by Playwright."""

import contextlib
import os
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.rigs.needs import program
from tests.rigs.sound_server import sound_server

IN_FIREFOX = os.environ.get("KWSCOPE_TEST_BROWSER") == "firefox"
PATIENCE_MS = 45_000
# What the browser itself logs when the server refuses a request, or is away.
REFUSED = "the server responded with a status of 4"
UNREACHABLE = " ws://127.0.0.1" if IN_FIREFOX else "net::ERR_"

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Playwright fills a field by selecting its text and typing, and in Firefox that leaves a number in place.
_FILL_NUMBERS = """{
  const { select } = HTMLInputElement.prototype;
  HTMLInputElement.prototype.select = function () {
    if (this.type === "number") this.value = "";
    select.call(this);
  };
}"""

expect.set_options(timeout=PATIENCE_MS)


@contextlib.contextmanager
def chromium(*arguments, microphone=None):
    """`microphone` is a WAV file that the browser hears, on a loop, without asking for permission."""
    path = program("chromium", "chromium-browser", "google-chrome", package="chromium")
    if microphone:
        arguments += (
            "--use-fake-ui-for-media-stream",
            "--use-fake-device-for-media-stream",
            f"--use-file-for-fake-audio-capture={microphone}",
        )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*_QUIET, "--no-proxy-server", *arguments])
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def firefox(*, microphone=None):
    """The system's own, over WebDriver BiDi. It cannot hear a file, so `microphone` plays into a real one."""
    path = program("firefox-esr", "firefox", package="firefox-esr")
    preferences = {"media.navigator.permission.disabled": bool(microphone), "media.navigator.streams.fake": False}
    with (
        sound_server() as sound,
        sound.playing(microphone) if microphone else contextlib.nullcontext(),
        sync_playwright() as playwright,
    ):
        browser = playwright.firefox.launch(
            channel="moz-firefox", executable_path=path, env={**os.environ, **sound.env}, firefox_user_prefs=preferences
        )
        with contextlib.closing(browser):
            yield browser


open_browser = firefox if IN_FIREFOX else chromium


@contextlib.contextmanager
def visit(browser, url, *, tolerate=(), script=None, **options):
    """A page in a fresh profile, in which `script` runs first.

    On leaving, no request may have left the origin, and the console may hold no error but those that contain
    one of the texts in `tolerate`.
    """
    errors, requests = [], []
    with contextlib.closing(browser.new_context(**{"viewport": {"width": 1440, "height": 900}, **options})) as context:
        context.set_default_timeout(PATIENCE_MS)
        if browser.browser_type.name == "firefox":
            context.add_init_script(_FILL_NUMBERS)
        if script:
            context.add_init_script(script)
        page = context.new_page()
        page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: errors.append(error.stack or error.message))
        page.on("request", lambda request: requests.append(request.url))
        page.on("websocket", lambda socket: requests.append(socket.url))
        page.goto(url)
        try:
            yield page
        finally:
            # Shown by pytest when the test fails first.
            print(*errors, sep="\n")
    assert [error for error in errors if not any(text in error for text in tolerate)] == []
    places = {urlsplit(address).netloc for address in requests if not address.startswith(("data:", "blob:"))}
    assert places == {urlsplit(url).netloc}
