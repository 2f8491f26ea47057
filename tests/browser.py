"""Debian's headless Chromium, kept off the network."""

import contextlib
import shutil

import pytest

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
FLAGS += ["--disable-gpu", "--disable-software-rasterizer"]  # Emulating a GPU costs more than the tests themselves.


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright  # The test of the lower bounds loads this file without it.

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@contextlib.contextmanager
def new_page(browser, allowed):
    """Gives a page, and a list of its errors and of the requests that `allowed` does not start, which are refused."""
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    with browser.new_context(viewport={"width": 1360, "height": 900}) as context:
        context.route(lambda url: not url.startswith(allowed), refuse)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        yield page, faults
