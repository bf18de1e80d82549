"""What chat applications add to a person's chat, and the words by which it is recognised."""

OPEN_WEBUIS_PASSAGES = "### Task:\nRespond to the user query using the provided context"
# What comes before and after text that an application has pasted into a user's message.
PASTE_MARKERS = [
    (OPEN_WEBUIS_PASSAGES, "</context>"),
    (OPEN_WEBUIS_PASSAGES, "</user_query>"),  # its earlier releases
    ('<source id="1"', "</source>"),  # Open WebUI, whatever its template
    ("<attached_files>\n<file ", "</attached_files>"),  # Open WebUI
    ("Attached document(s):\n```md", "\n\n```"),  # LibreChat
    ("<!-- SYSTEM CONTEXT (NOT PART OF USER QUERY) -->", "<!-- END SYSTEM CONTEXT -->"),  # LobeChat
]
# How a side request's first message begins, and something else that it holds.
SIDE_REQUEST_MARKERS = [
    ("### Task:", "\n<chat_history>\n"),  # Open WebUI's titles, tags, follow-ups, queries and completions
    ("### Task:", "\n### Messages Being Compacted:\n"),
    ("Your task is to reflect the speaker's likely facial expression", ""),
    ("You have been provided with a set of responses from various models", ""),
    ("Available Tools: ", '"tool_calls"'),
    ("You are Open WebUI's private memory reviewer", ""),
    ("Provide a concise, 5-word-or-less title for the conversation", ""),  # LibreChat
    ("You are a professional conversation summarizer", "title"),  # LobeChat
    ("你是一名擅长会话的助理", "标题"),
]


def split_paste(text: str) -> tuple[str, str]:
    """Return the user's own words, and what was pasted in.

    That runs from the first opening marker to the last closing one, since a file may hold markers too.
    """
    spans = [
        (start, end + len(closing))
        for opening, closing in PASTE_MARKERS
        if 0 <= (start := text.find(opening)) < (end := text.rfind(closing))
    ]
    if not spans:
        return text, ""
    start, end = min(start for start, _ in spans), max(end for _, end in spans)
    words, pasted = f"{text[:start].rstrip()}\n\n{text[end:].lstrip()}".strip(), text[start:end]
    if pasted.startswith(OPEN_WEBUIS_PASSAGES):  # whose 250 words on citing would be paid for at each turn
        pasted = pasted[max(0, pasted.find("<context>")) :]
    return words, pasted


def is_side_prompt(text: str) -> bool:
    """Whether the application asks this for itself, such as for a chat's title."""
    return not text.startswith(OPEN_WEBUIS_PASSAGES) and any(
        text.startswith(opening) and inner in text for opening, inner in SIDE_REQUEST_MARKERS
    )
