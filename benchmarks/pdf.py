"""How soon 2,000 pages, joined from some files, are searchable: `python -m benchmarks.pdf FILE...`."""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from itertools import cycle

import django
import psutil
import pypdfium2 as pdfium

PAGES, ROUNDS = 2000, 3


def joined(paths):
    whole, sources = pdfium.PdfDocument.new(), cycle(paths)
    while len(whole) < PAGES:
        source = pdfium.PdfDocument(next(sources))
        whole.import_pages(source, list(range(min(len(source), PAGES - len(whole)))))
    whole.save(content := BytesIO())
    return content.getvalue()


def measure(reader):
    """From a file in the workspace to the first search's result. The readers are sampled every 20 ms."""
    began, me, peak, cpu = time.monotonic(), psutil.Process(), 0, 0
    with ThreadPoolExecutor() as threads:
        searching = threads.submit(reader.use, "search_pdf", query="install a package")
        while not searching.done():
            with suppress(psutil.Error):
                readers = me.children(recursive=True)
                peak = max(peak, sum(each.memory_info().rss for each in readers))
                cpu = max(cpu, sum(sum(each.cpu_times()[:2]) for each in readers))
            time.sleep(0.02)
    assert searching.result().facts["pages_found"]
    ready = time.monotonic()
    reader.use("search_pdf", query="environment variables")
    later = time.monotonic() - ready
    print(f"{ready - began:.1f} s ({cpu:.1f} s of CPU), {peak / 1e6:.0f} MB; a later search {later:.2f} s")


def main(*paths):
    with ProcessPoolExecutor(1) as apart:
        content = apart.submit(joined, paths).result()
    print(f"{PAGES} pages, {len(content) / 1e6:.1f} MB")
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(NIGHTCREW_HOME=home, DJANGO_SETTINGS_MODULE="project.settings")
        django.setup()
        from tests.harness.reading import Reader

        for _ in range(ROUNDS):
            measure(Reader.of(content))


if __name__ == "__main__":
    main(*sys.argv[1:])
