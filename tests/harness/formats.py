"""What Telegram and Slack refuse in a message's formatting."""

from urllib.parse import urlsplit

SLACK_STYLES = {"bold", "italic", "strike", "code"}


def fault_in_entities(text, entities):
    """As in TDLib, which counts in UTF-16 and reads a link with no scheme that it knows as one to the web."""
    encoded = text.encode("utf-16-le")
    for entity in entities:
        start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
        if not 0 <= start <= end <= len(encoded):
            return "entity out of range"
        if any(0xDC <= encoded[at + 1] <= 0xDF for at in (start, end) if at < len(encoded)):
            return "entity begins or ends in the middle of a UTF-16 symbol"
        if entity["type"] == "text_link":
            url = urlsplit(entity["url"])
            if url.scheme not in ("http", "https") or not {".", ":"} & set(url.hostname or ""):
                return f"entity URL '{entity['url']}' is invalid: Wrong HTTP URL"
    return None


def fault_in_blocks(blocks):
    for block in (each for each in blocks if each["type"] == "rich_text"):
        if not (block["elements"] and all(part["elements"] for part in block["elements"])):
            return "invalid_blocks"
        for element in (each for part in block["elements"] for each in part["elements"]):
            has_target = element["type"] == "text" or urlsplit(element["url"]).scheme
            if not (element["text"] and has_target and element.get("style", {}).keys() <= SLACK_STYLES):
                return "invalid_blocks"
    return None
