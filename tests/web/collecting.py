"""What the tests of the Collect page share."""

from tests.web.dashboard import button, connected, panel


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
