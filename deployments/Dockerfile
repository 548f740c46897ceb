# Build from the repository's root: docker build -f deployments/Dockerfile -t trustsweep .
FROM python:3.13-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends git fonts-noto-core \
    && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN pip install --no-cache-dir "/src[postgres]" && rm -rf /src
RUN useradd --create-home sweep
USER sweep
ENV DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false \
    PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/sweep/ui
CMD ["trustsweep", "--help"]
