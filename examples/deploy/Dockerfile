# For x86 with an NVIDIA GPU. From the repository's root:
#   docker build -f examples/deploy/Dockerfile -t unburn .
#   docker run --rm --gpus all -v unburn-cache:/cache unburn doctor --self-test
FROM nvidia/cuda:13.0.0-devel-ubuntu24.04 AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-dev python3-venv
COPY . /source
RUN python3 -m venv /opt/unburn && /opt/unburn/bin/pip install --no-cache-dir "/source[gpu,profile]"

# PyCUDA needs cuRAND, which the smaller base image lacks.
FROM nvidia/cuda:13.0.0-runtime-ubuntu24.04
RUN apt-get update && apt-get install -y --no-install-recommends python3 && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/unburn /opt/unburn
RUN useradd --create-home unburn && install -d -o unburn /cache /videos
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,video UNBURN_CACHE=/cache
USER unburn
WORKDIR /videos
ENTRYPOINT ["/opt/unburn/bin/unburn"]
