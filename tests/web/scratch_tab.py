"""What a user does in the scratch tab, and where they look."""

from playwright.sync_api import expect

ENDLESS = "select sum(hash(i)) from range(1000000000000) t(i)"


class ScratchTab:
    def __init__(self, page):
        self.page = page
        self.editor = page.get_by_role("textbox", name="Jinja SQL")
        self.compiled = page.get_by_role("textbox", name="Compiled SQL")
        self.cells = page.get_by_role("gridcell")
        self.summary = page.locator("#summary")
        self.tabs = page.locator("#tabs [role=tab]")
        self.current = page.locator("#tabs [aria-selected=true]")
        self.completions = page.locator(".cm-completionLabel")
        self.panel = page.get_by_role("tabpanel")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, text):
        self.page.keyboard.type(text)

    def write(self, text):
        """Replace all of the editor's text."""
        self.editor.press("Control+a")
        self.page.keyboard.insert_text(text)

    def run(self, text):
        self.write(text)
        self.press("Control+Enter")

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def choose(self, menu, item):
        self.click(menu)
        self.click(item)

    def show(self, panel):
        self.page.get_by_role("tablist", name="Output").get_by_role("tab", name=panel).click()

    def open(self, name):
        self.press("Control+k")
        self.type(name)
        expect(self.page.get_by_role("navigation").get_by_title(name, exact=True)).to_be_visible()
        self.press("Enter")
        expect(self.current).to_contain_text(name)
        expect(self.editor).to_be_focused()

    def build(self, selection):
        self.show("Build")
        self.page.get_by_label("Selection").fill(selection)
        self.click("Build selection")

    def expect_text(self, text):
        lines = self.editor.locator(".cm-line")
        expect(lines).to_have_text(text.split("\n"))
        assert lines.all_text_contents() == text.split("\n")

    def clipboard(self):
        return self.page.evaluate("navigator.clipboard.readText()")
