"""What the tests of the Collect page share."""

from tests.rigs.browser import IN_FIREFOX
from tests.web.dashboard import button, connected, panel

_SECOND_CLICK = """([x, y]) => document.elementFromPoint(x, y)
  .dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 2 }))"""


def double_click(control, between=lambda: None):
    """The second click lands on whatever is under the pointer after `between`, as a person's does."""
    page = control.page
    control.hover()
    box = control.bounding_box()
    control.click()
    between()
    if IN_FIREFOX:  # Its driver counts every click as the first.
        page.evaluate(_SECOND_CLICK, [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    else:
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)


def type_over(field, text):
    """In Firefox, `fill` adds to a number that is there."""
    field.press("ControlOrMeta+a")
    field.press_sequentially(text)


def labels(page):
    return panel(page, "Samples").get_by_role("listbox").locator(".label")


def stored(server, **query):
    """Newest first."""
    return server.http.get("/api/samples", params=query).json()["samples"]


def relabel(page, label):
    page.keyboard.press("l")
    page.get_by_label("New label").fill(label)
    page.keyboard.press("Enter")


def speaker_field(page):
    return page.get_by_label("Speaker", exact=True)


def cuts(page):
    return page.get_by_role("list", name="Cuts").get_by_role("listitem")


def cut_file(page, path, words="", speaker="ana"):
    button(connected(page), "Long take").click()
    page.get_by_label("Words, with commas").fill(words)
    speaker_field(page).fill(speaker)
    panel(page, "Record").locator("[type=file]").set_input_files(path)


def emptied(server):
    """For the next test on a server that several share."""
    for take in server.http.get("/api/takes").json():
        server.http.delete(f"/api/takes/{take['id']}")
    for action in ("delete", "erase", "forget"):
        server.http.post("/api/samples/actions", json={"action": action, "where": {}}).raise_for_status()
    return server
