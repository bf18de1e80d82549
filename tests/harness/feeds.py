def feed(*entries):
    """Each entry is an id, which may be empty, and a title, whose first word is in its link."""
    items = "".join(
        f"<item><title>{title}</title><link>https://news.example/{title.split()[0]}</link><guid>{id}</guid></item>"
        for id, title in entries
    )
    return f'<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>{items}</channel></rss>'
