# docker build --tag seal:0.3.0 .
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
RUN apt-get update && apt-get install --yes --no-install-recommends \
    ca-certificates gcc git libc6-dev make python3-dev python3-venv
COPY . /source
RUN make --directory /source wheel

FROM ${BASE}
# Nextflow measures its tasks with procps.
RUN apt-get update && apt-get install --yes --no-install-recommends \
    ca-certificates procps python3-venv && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/dist /opt/seal/dist
# connection_pool, which Snakemake needs, is plain Python that has no wheel.
RUN python3 -m venv /opt/seal && /opt/seal/bin/pip install --no-cache-dir \
    --only-binary :all: --no-binary connection_pool /opt/seal/dist/*.whl
ENV PATH=/opt/seal/bin:$PATH
CMD ["seal", "--help"]
