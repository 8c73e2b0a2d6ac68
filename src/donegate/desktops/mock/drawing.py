"""The window as a PNG."""

from io import BytesIO

from PIL import Image, ImageDraw, ImageFont

from donegate.desktops.mock.settings import on_page
from donegate.desktops.mock.window import ROWS, SIZE, Element, Window

_INK, _LINE, _PANEL, _ACCENT, _SELECTION = "#1b1f24", "#8a929c", "#eceff3", "#1f5fbf", "#c9defc"
_FONT = ImageFont.load_default(20)


def screenshot(window: Window) -> bytes:
    image, (width, height) = Image.new("RGB", SIZE, "white"), SIZE
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, 180, height), _PANEL)
    pen.rectangle((0, 528, width, height), _PANEL)
    pen.rectangle((0, 0, width, 48), _INK)
    pen.text((24, 24), f"Settings: {window.page}", "white", _FONT, "lm")
    for element in window.elements():
        _draw(pen, element, window)
    image.save(png := BytesIO(), "PNG")
    return png.getvalue()


def _draw(pen: ImageDraw.ImageDraw, element: Element, window: Window) -> None:
    left, top, width, height = element.box
    right, bottom, middle = left + width - 1, top + height - 1, top + height // 2
    box, focused = (left, top, right, bottom), "focused" in element.state
    fill = _SELECTION if "selected" in element.state else "white"
    border, thickness = (_ACCENT, 3) if focused else (_LINE, 1)
    text, indent, ink = element.name, 12, _INK
    match element.role:
        case "label":
            indent = 0
        case "page-tab" | "list-item":
            pen.rectangle(box, fill, border)
        case "push-button":
            pen.rounded_rectangle(box, 6, _ACCENT, _INK if focused else None, thickness)
            indent, ink = 34, "white"
        case "check-box":
            pen.rectangle((left, middle - 13, left + 26, middle + 13), fill, border, thickness)
            if "checked" in element.state:
                pen.line((left + 5, middle, left + 11, middle + 7, left + 21, middle - 7), _INK, 4)
            indent = 38
        case "entry" | "combo-box":
            pen.rectangle(box, fill, border, thickness)
            text = (element.value or "")[-60:] + ("|" if focused and element.role == "entry" else "")
            while pen.textlength(text, _FONT) > width - 2 * indent:
                text = text[1:]
            if element.role == "combo-box":
                pen.polygon((right - 28, middle - 4, right - 12, middle - 4, right - 20, middle + 6), _INK)
        case "scroll-bar":
            row, text = height / len(on_page(window.page)), ""
            pen.rectangle(box, _PANEL)
            pen.rectangle((left, top + row * window.scrolled, right, top + row * (window.scrolled + ROWS)), _LINE)
    pen.text((left + indent, middle), text, ink, _FONT, "lm")
