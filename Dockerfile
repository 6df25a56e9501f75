# One image for all four services: `docker run IMAGE serve api`.
ARG NODE_IMAGE=node:22-bookworm-slim
ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM ${NODE_IMAGE} AS web
WORKDIR /source/apps/web
COPY apps/web/package.json apps/web/package-lock.json apps/web/.npmrc ./
RUN npm ci --include=dev --no-audit --no-fund
COPY docs/reference/openapi.json /source/docs/reference/
COPY apps/web ./
RUN npm run build

FROM ${PYTHON_IMAGE} AS packages
# Set in the environment, the pins also hold for the tools that build the wheel.
ENV PIP_CONSTRAINT=/source/constraints.txt PIP_BUILD_CONSTRAINT=/source/constraints.txt \
    PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
# Dependencies have a layer of their own, which a change to the source leaves in the cache.
COPY pyproject.toml constraints.txt ./
RUN python3 -m venv /opt/crewdock \
    && python3 -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; print(*p['dependencies'], *p['optional-dependencies']['kubernetes'], sep='\n')" >requirements.txt \
    && /opt/crewdock/bin/pip install --requirement requirements.txt
COPY README.md hatch_build.py ./
COPY libs libs
COPY services services
COPY apps/cli apps/cli
COPY --from=web /source/services/api/crewdock_api/web/static services/api/crewdock_api/web/static
# Such as azure,bedrock.
ARG EXTRAS=
RUN if [ -n "$EXTRAS" ]; then /opt/crewdock/bin/pip install ".[$EXTRAS]"; \
    else /opt/crewdock/bin/pip install --no-deps .; fi

FROM ${PYTHON_IMAGE}
RUN command -v git || { apt-get update \
    && apt-get install --yes --no-install-recommends git git-lfs openssh-client \
    && rm -rf /var/lib/apt/lists/*; }
RUN groupadd --gid 10001 crewdock \
    && useradd --uid 10001 --gid 10001 --create-home crewdock \
    && install -d -o 10001 -g 10001 -m 700 /var/lib/crewdock
COPY --from=packages /opt/crewdock /opt/crewdock
COPY deploy/compose /opt/crewdock/compose
ENV PATH=/opt/crewdock/bin:$PATH \
    CREWDOCK_DATA_DIR=/var/lib/crewdock \
    CREWDOCK_HOST=0.0.0.0 \
    CREWDOCK_HEALTH_HOST=0.0.0.0 \
    CREWDOCK_HEALTH_PORT=9700
USER 10001:10001
EXPOSE 8700 9700
ENTRYPOINT ["crewdock"]
CMD ["--help"]
