FROM python:3.13-slim-trixie

RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
      bubblewrap chromium git tesseract-ocr fontconfig fonts-dejavu-core fonts-liberation fonts-noto-core \
 && rm -rf /var/lib/apt/lists/*

# Outside /usr, which is all that the sandbox shows to agents' commands.
RUN --mount=type=bind,target=/source \
    python -m venv /opt/nightcrew \
 && /opt/nightcrew/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[all]'

RUN useradd --create-home --uid 1000 nightcrew && install -d -o nightcrew -g nightcrew -m 700 /data
USER nightcrew
WORKDIR /home/nightcrew
ENV PATH=/opt/nightcrew/bin:$PATH NIGHTCREW_HOME=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
CMD ["nightcrew", "web", "--host", "0.0.0.0"]
