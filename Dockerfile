FROM python:3.13-slim

# git and ssh are for the `deps` method.
RUN apt-get update && apt-get install -y --no-install-recommends git openssh-client && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /src/
COPY rpc_server /src/rpc_server
COPY schemas /src/schemas
COPY web /src/web
RUN pip install --no-cache-dir "/src[postgres,databricks,bigquery,snowflake]" && rm -rf /src /root/.npm

RUN useradd --create-home --uid 1000 rpc && install -d -o rpc /project
USER rpc
WORKDIR /project

EXPOSE 8580
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8580/health', timeout=3)"]

# Off loopback the server demands a token: set RPC_SERVER_TOKEN, or read the generated one in the log.
ENTRYPOINT ["rpc-server"]
CMD ["serve", "--host", "0.0.0.0"]
