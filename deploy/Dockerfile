# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.11.13-slim-bookworm AS base

FROM base AS build
# For a platform on which some dependency has no wheel.
RUN apt-get update && apt-get install -y --no-install-recommends build-essential
RUN python -m venv /opt/spiralwatch
COPY . /source
RUN --mount=type=cache,target=/root/.cache/pip \
    /opt/spiralwatch/bin/pip install -c /source/constraints.txt /source

FROM base
RUN useradd --uid 10001 --home-dir /data --create-home spiralwatch
COPY --from=build /opt/spiralwatch /opt/spiralwatch
# On this address the service refuses to start without SPIRALWATCH_TOKEN.
ENV PATH=/opt/spiralwatch/bin:$PATH PYTHONUNBUFFERED=1 SPIRALWATCH_HOST=0.0.0.0 SPIRALWATCH_PORT=8471
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8471
HEALTHCHECK --interval=10s --start-period=60s \
    CMD python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:$SPIRALWATCH_PORT/healthz')"
ENTRYPOINT ["spiralwatch"]
CMD ["serve"]
