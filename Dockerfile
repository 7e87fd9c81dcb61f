FROM python:3.12-slim-bookworm

# The compiler builds the bridge to Prolog. Node runs the many MCP servers that start with npx.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev nodejs npm \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home horncell \
    && install --directory --owner horncell --mode 700 /data
COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.lock /src

USER horncell
ENV HORNCELL_HOME=/data
# Installs Prolog and the search model, so that a container starts without a network.
RUN horncell doctor --home /tmp/first-run && rm -r /tmp/first-run

VOLUME /data
EXPOSE 8642
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8642/healthz')"]
CMD ["horncell", "serve", "--host", "0.0.0.0"]
