"""The content policy under which workspace files are served and pages are tested, and the tests' window."""

# An agent wrote it, so it gets an origin of its own, with no login, no network and no forms.
POLICY = (
    "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' blob: data:; "
    "style-src 'unsafe-inline' data:; img-src data: blob:; font-src data:; media-src data: blob:; "
    "form-action 'none'; base-uri 'none'"
)
WIDTH, HEIGHT = 1024, 768
